package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/saltern/saltern/internal/testsite"
	"github.com/saltern/saltern/store"
)

func newKeys(t *testing.T, create func() (nkeys.KeyPair, error)) (nkeys.KeyPair, string) {
	pair, err := create()
	must(t, err)
	public, err := pair.PublicKey()
	must(t, err)
	return pair, public
}

// credentials sets a server up for an operator, and returns a user's file in an account with JetStream.
func credentials(t *testing.T, options *server.Options) string {
	operator, operatorKey := newKeys(t, nkeys.CreateOperator)
	account, accountKey := newKeys(t, nkeys.CreateAccount)
	user, userKey := newKeys(t, nkeys.CreateUser)
	_, options.SystemAccount = newKeys(t, nkeys.CreateAccount)
	claims := jwt.NewAccountClaims(accountKey)
	claims.Limits.JetStreamLimits = jwt.JetStreamLimits{MemoryStorage: -1, DiskStorage: -1, Streams: -1, Consumer: -1}
	options.TrustedOperators, options.AccountResolver = []*jwt.OperatorClaims{jwt.NewOperatorClaims(operatorKey)}, &server.MemAccResolver{}
	for _, own := range []*jwt.AccountClaims{claims, jwt.NewAccountClaims(options.SystemAccount)} {
		signed, err := own.Encode(operator)
		must(t, errors.Join(err, options.AccountResolver.Store(own.Subject, signed)))
	}
	signed, err := jwt.NewUserClaims(userKey).Encode(account)
	must(t, err)
	seed, _ := user.Seed()
	text, err := jwt.FormatUserConfig(signed, seed)
	must(t, err)
	return string(text)
}

func TestCredentialsAndAClientCertificate(t *testing.T) {
	t.Parallel()
	certificate := testsite.NewCertificate(t)
	pair, err := tls.X509KeyPair([]byte(certificate.PEM), []byte(certificate.Key))
	must(t, err)
	options := &server.Options{TLSConfig: &tls.Config{Certificates: []tls.Certificate{pair}, ClientCAs: certificate.Pool, ClientAuth: tls.RequireAndVerifyClientCert}, TLSTimeout: 10}
	dir := testsite.Files{"creds": credentials(t, options), "cert": certificate.PEM, "key": certificate.Key}.WriteTo(t, t.TempDir())
	nats := startNATSWith(t, options)
	join := func(wait time.Duration, change func(*Settings)) error {
		settings := Settings{
			URLs: []string{nats.ClientURL()}, Name: "test", Copies: 1, Lease: 2 * time.Second, CredentialsFile: filepath.Join(dir, "creds"),
			CAFile: filepath.Join(dir, "cert"), CertFile: filepath.Join(dir, "cert"), KeyFile: filepath.Join(dir, "key"),
		}
		change(&settings)
		own, err := store.Open(t.TempDir(), store.Key{1})
		must(t, err)
		s, err := Open(own, store.Key{1}, settings, slog.New(slog.DiscardHandler))
		must(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), wait)
		defer cancel()
		return errors.Join(s.Follow(ctx, true, ignore), s.Close())
	}
	must(t, join(time.Minute, func(*Settings) {}))
	for cause, change := range map[string]func(*Settings){
		"authorization": func(s *Settings) { s.CredentialsFile = "" }, "certificate": func(s *Settings) { s.CAFile = "" },
	} {
		if err := join(2*time.Second, change); err == nil || !strings.Contains(strings.ToLower(err.Error()), cause) {
			t.Errorf("it gives %v, want a word on the %s", err, cause)
		}
	}
}
