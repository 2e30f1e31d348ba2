// Package cluster shares a store between replicas through NATS JetStream, which does all the consensus and replication.
//
// Records live in a key-value bucket, and files in an object store, both encrypted. Each replica follows the bucket into
// a Badger store of its own and reads only that. A commit is one atomic batch in which every record is compared with
// the revision that the replica has seen, so a change that rests on stale data fails with store.ErrConflict.
package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/saltern/saltern/store"
)

// Errors that callers tell apart.
var (
	// ErrCutOff says that nothing was changed, and ErrUncertain that the change may or may not have been made.
	ErrCutOff    = errors.New("this replica is cut off from NATS")
	ErrUncertain = errors.New("NATS did not answer in time, so the change may or may not have been made")
	ErrDeposed   = errors.New("this replica does not hold the lease")
)

// Settings says how to reach a cluster.
type Settings struct {
	URLs []string
	// Name is that of the bucket, and Replica is what this process is called in the status.
	Name, Replica string
	// Copies is how many NATS servers keep the data.
	Copies int
	// Lease is how long a silent holder keeps it.
	Lease                                  time.Duration
	User, Password, Token, CredentialsFile string
	CAFile, CertFile, KeyFile              string
}

// Store is a store.Store that replicas share. It is safe for concurrent use.
type Store struct {
	// Durable is the replica's own copy.
	*store.Durable
	Settings

	log   *slog.Logger
	seal  *sealer
	conn  *nats.Conn
	js    jetstream.JetStream
	bound atomic.Pointer[buckets]
	// refusal is why the last try to connect failed.
	refusal atomic.Pointer[error]
	// grace is how old a file must be to be swept. A younger one may be about to be named by a new holder of the lease.
	grace time.Duration

	life  context.Context
	stop  context.CancelFunc
	loops sync.WaitGroup

	// applying orders writes to the copy.
	applying sync.Mutex
	mu       sync.Mutex
	entries  map[string]*entry
	// position is the last sequence of the stream that the replica has taken in, and moved is closed when that grows.
	position uint64
	moved    chan struct{}
	problem  error
	barrier  barrier
	lease    lease
}

// entry is what is known of one key, by the stream's sequences.
type entry struct {
	// copied is the revision in the replica's copy, and seen the one that its user has been told of.
	copied, seen uint64
	deleted      bool
	// object holds a value that is too large for the bucket.
	object string
}

type buckets struct {
	records jetstream.Stream
	files   jetstream.ObjectStore
}

// Open makes a store on top of a replica's own, which it then owns. It does not wait for NATS.
func Open(own *store.Durable, key store.Key, settings Settings, log *slog.Logger) (s *Store, err error) {
	s = &Store{
		Durable: own, Settings: settings, log: log, seal: newSealer(key), grace: 10 * time.Minute,
		entries: map[string]*entry{}, moved: make(chan struct{}), problem: errors.New("it has not reached NATS yet"),
	}
	s.lease.noticed = make(chan struct{}, 1)
	if s.conn, err = nats.Connect(strings.Join(settings.URLs, ","), s.options()...); err != nil {
		return nil, fmt.Errorf("cannot use the settings under cluster: %w", err)
	}
	if s.js, err = jetstream.New(s.conn); err != nil {
		s.conn.Close()
		return nil, err
	}
	s.life, s.stop = context.WithCancel(context.Background())
	return s, nil
}

func (s *Store) options() []nats.Option {
	options := []nats.Option{
		nats.Name("saltern " + s.Replica), nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond),
		nats.IgnoreAuthErrorAbort(), nats.PingInterval(s.Lease / 2), nats.MaxPingsOutstanding(2), nats.FlusherTimeout(s.Lease),
		// A write that was refused must not be sent later, once the connection is back.
		nats.ReconnectBufSize(-1),
		// Only the addresses that the operator has named are used.
		nats.IgnoreDiscoveredServers(),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { s.log.Warn("NATS reports an error", "cause", err) }),
		nats.ReconnectErrHandler(func(_ *nats.Conn, err error) { s.refusal.Store(&err) }),
		nats.UserInfo(s.User, s.Password), nats.Token(s.Token),
	}
	if s.CredentialsFile != "" {
		options = append(options, nats.UserCredentials(s.CredentialsFile))
	}
	if s.CAFile+s.CertFile != "" {
		options = append(options, nats.Secure(&tls.Config{MinVersion: tls.VersionTLS12}))
	}
	if s.CAFile != "" {
		options = append(options, nats.RootCAs(s.CAFile))
	}
	if s.CertFile != "" {
		options = append(options, nats.ClientCert(s.CertFile, s.KeyFile))
	}
	return options
}

// Close gives up the lease, if it is held, and closes the replica's copy.
func (s *Store) Close() error {
	s.stop()
	s.loops.Wait()
	s.conn.Close()
	return s.Durable.Close()
}

// Problem says why the replica is cut off, or is nil.
func (s *Store) Problem() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	cause := s.problem
	if !s.conn.IsConnected() {
		if cause = s.conn.LastError(); cause == nil && s.refusal.Load() != nil {
			cause = *s.refusal.Load()
		}
		cause = errors.Join(cause, nats.ErrDisconnected)
	}
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrCutOff, cause)
}

// UnusableError says that a cluster's data cannot be used as it is, however long one waits.
type UnusableError string

func (e UnusableError) Error() string { return string(e) }

// The format's record holds its version, or this while an import has not finished.
const formatKey, importing = "format", "importing"

func (s *Store) subject(name string) string { return "$KV." + s.Name + "." + name }

// bind finds the buckets. With create, it makes those that do not exist.
func (s *Store) bind(ctx context.Context, create bool) (b *buckets, err error) {
	b = &buckets{}
	b.records, err = s.prepare(ctx, "KV_"+s.Name, create, func() error {
		_, err := s.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: s.Name, Description: "saltern's records", Replicas: s.Copies})
		return err
	})
	if err != nil {
		return nil, err
	}
	_, err = s.prepare(ctx, "OBJ_"+s.Name, create, func() error {
		_, err := s.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: s.Name, Description: "saltern's files", Replicas: s.Copies})
		return err
	})
	if err == nil {
		b.files, err = s.js.ObjectStore(ctx, s.Name)
	}
	return b, err
}

// prepare allows atomic batches on a bucket's stream, and has only its leader answer reads, since another server may lag.
func (s *Store) prepare(ctx context.Context, name string, mayCreate bool, create func() error) (jetstream.Stream, error) {
	stream, err := s.js.Stream(ctx, name)
	if errors.Is(err, jetstream.ErrStreamNotFound) && !mayCreate {
		return nil, fmt.Errorf("NATS has no stream %s; bring the data in with saltern cluster import", name)
	}
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		if err = create(); err == nil {
			stream, err = s.js.Stream(ctx, name)
		}
	}
	if err != nil {
		return nil, err
	}
	if config := stream.CachedInfo().Config; !config.AllowAtomicPublish || config.AllowDirect {
		config.AllowAtomicPublish, config.AllowDirect = true, false
		if stream, err = s.js.UpdateStream(ctx, config); err != nil {
			return nil, fmt.Errorf("cannot allow atomic batches, which need NATS 2.12 or later: %w", err)
		}
	}
	if !stream.CachedInfo().Config.AllowAtomicPublish {
		return nil, UnusableError("saltern needs NATS 2.12 or later, which has atomic batches")
	}
	return stream, nil
}

// readFormat returns the format's record and its revision, or "" and 0.
func (s *Store) readFormat(ctx context.Context, b *buckets) (string, uint64, error) {
	message, err := b.records.GetLastMsgForSubject(ctx, s.subject(formatKey))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return "", 0, nil
	}
	if err != nil {
		return "", 0, err
	}
	text, err := s.seal.open(formatKey, message.Data)
	if err != nil {
		return "", 0, UnusableError("the cluster's data is encrypted with another secret key; every replica needs the same")
	}
	return string(text), message.Sequence, nil
}

func (s *Store) writeFormat(ctx context.Context, text string, revision uint64) (uint64, error) {
	ack, err := s.js.Publish(ctx, s.subject(formatKey), s.seal.close(formatKey, []byte(text)), jetstream.WithExpectLastSequencePerSubject(revision))
	if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}

// connect binds the buckets and checks what they hold.
func (s *Store) connect(ctx context.Context, create bool) error {
	b, err := s.bind(ctx, create)
	if err != nil {
		return err
	}
	format, _, err := s.readFormat(ctx, b)
	switch own := strconv.Itoa(store.FormatVersion); {
	case err != nil:
	case format == "" && create:
		_, err = s.writeFormat(ctx, own, 0)
	case format == "" || format == importing:
		err = errors.New("the cluster waits for saltern cluster import to finish")
	case format != own:
		err = UnusableError(fmt.Sprintf("the cluster's data has format %s, and this saltern reads format %s; use a newer saltern", format, own))
	}
	if err == nil {
		s.bound.Store(b)
	}
	return err
}
