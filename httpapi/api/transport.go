package api

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
)

// ErrUnchanged says that a plan or a manifest still has the ETag that was given.
var ErrUnchanged = errors.New("it is unchanged")

// ErrUnreachable is among the causes of an error if no server answered.
var ErrUnreachable = errors.New("cannot reach the server")

// IsOutage reports whether an error says that the servers are down, as opposed to having refused.
func IsOutage(err error) bool {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem.Status >= http.StatusBadGateway && problem.Status <= http.StatusGatewayTimeout
	}
	return errors.Is(err, ErrUnreachable)
}

// NewClient checks the addresses, and makes a client that soon gives up on one that cannot be reached.
// caFile names an authority to trust besides the system's, or is "".
func NewClient(addresses, token, caFile string) (*Client, error) {
	for address := range strings.SplitSeq(addresses, ",") {
		if scheme, _, _ := strings.Cut(strings.TrimSpace(address), "://"); scheme != "http" && scheme != "https" {
			return nil, fmt.Errorf("the server %q must start with http:// or https://", address)
		}
	}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second, IdleConnTimeout: time.Minute, MaxIdleConnsPerHost: 8,
	}
	if caFile != "" {
		authorities, err := x509.SystemCertPool()
		if err != nil {
			authorities = x509.NewCertPool()
		}
		if text, err := os.ReadFile(caFile); err != nil || !authorities.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("cannot read a PEM certificate from %s", caFile)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: authorities}
	}
	c := &Client{URL: addresses, Token: token, HTTP: &http.Client{Transport: transport}}
	// A fleet that is given one list spreads over it.
	c.answered.Store(rand.Int32N(1 << 16))
	return c, nil
}

type request struct {
	method, path string
	// query holds names and values in turn; an empty value is left out.
	query []string
	body  any
	etag  string
	// repeatable says that it does no harm to arrive twice, as any GET does not.
	repeatable bool
}

// send tries each address in turn, from the one that answered last. A change goes to another only if it cannot have been made.
func (c *Client) send(ctx context.Context, r request) (response *http.Response, err error) {
	stream, isStream := r.body.(io.Reader)
	addresses := strings.Split(c.URL, ",")
	var text []byte
	if isStream && len(addresses) > 1 {
		text, err = io.ReadAll(stream)
	} else if r.body != nil && !isStream {
		text, err = json.Marshal(r.body)
	}
	if err != nil {
		return nil, err
	}
	first := int(c.answered.Load())
	for i := range addresses {
		at := (first + i) % len(addresses)
		if text != nil {
			stream = bytes.NewReader(text)
		}
		if response, err = c.sendTo(ctx, strings.TrimSpace(addresses[at]), r, stream); !IsOutage(err) {
			c.answered.Store(int32(at))
			break
		}
		if ctx.Err() != nil {
			break
		}
		if c.answered.Store(int32(at + 1)); r.method != http.MethodGet && !r.repeatable && !changedNothing(err) {
			break
		}
	}
	return response, err
}

func changedNothing(err error) bool {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem.Status == http.StatusServiceUnavailable
	}
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}

func (c *Client) sendTo(ctx context.Context, address string, r request, body io.Reader) (*http.Response, error) {
	query := url.Values{}
	for pairs := r.query; len(pairs) > 0; pairs = pairs[2:] {
		if pairs[1] != "" {
			query.Set(pairs[0], pairs[1])
		}
	}
	target := strings.TrimSuffix(address, "/") + (&url.URL{Path: r.path, RawQuery: query.Encode()}).String()
	out, err := http.NewRequestWithContext(ctx, r.method, target, body)
	if err != nil {
		return nil, err
	}
	if out.Header.Set("Authorization", "Bearer "+c.Token); r.etag != "" {
		out.Header.Set("If-None-Match", r.etag)
	}
	response, err := cmp.Or(c.HTTP, http.DefaultClient).Do(out)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("%w at %s: %w", ErrUnreachable, address, failure.Err)
	}
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusNotModified {
		return nil, ErrUnchanged
	}
	problem := Problemf(response.StatusCode, "%s answered %s", address, response.Status)
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(problem) // a proxy's page leaves the status
	return nil, problem
}
