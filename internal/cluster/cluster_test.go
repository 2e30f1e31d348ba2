package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/saltern/saltern/internal/testsite"
	"github.com/saltern/saltern/store"
)

var must = testsite.Must

// startNATS runs a real NATS server within the test.
func startNATS(t *testing.T) *server.Server {
	return startNATSWith(t, &server.Options{Authorization: "hush"})
}

func startNATSWith(t *testing.T, options *server.Options) *server.Server {
	options.Host, options.Port, options.JetStream, options.StoreDir, options.NoLog, options.NoSigs = "127.0.0.1", -1, true, t.TempDir(), true, true
	nats, err := server.NewServer(options)
	must(t, err)
	if nats.Start(); !nats.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	t.Cleanup(func() { nats.Shutdown(); nats.WaitForShutdown() })
	return nats
}

func unfollowed(t *testing.T, nats *server.Server, dir string, key store.Key) *Store {
	own, err := store.Open(dir, key)
	must(t, err)
	s, err := Open(own, key, Settings{URLs: []string{nats.ClientURL()}, Name: "test", Replica: filepath.Base(dir), Copies: 1, Lease: 2 * time.Second, Token: "hush"}, slog.New(slog.DiscardHandler))
	must(t, err)
	s.grace = 0
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func (s *Store) follow(t *testing.T, follower Follower) *Store {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(t, s.Follow(ctx, true, follower))
	return s
}

func ignore([]string) error { return nil }

func replica(t *testing.T, nats *server.Server) *Store {
	return unfollowed(t, nats, t.TempDir(), store.Key{1}).follow(t, ignore)
}

// campaign returns a channel of the replica's terms.
func (s *Store) campaign() <-chan context.Context {
	terms := make(chan context.Context, 100)
	s.Campaign(Candidate{Elected: func(term context.Context) { terms <- term }, Answer: func(_ context.Context, question []byte) []byte { return append(question, '!') }})
	return terms
}

func set(key, value string) store.Change { return store.Change{Key: key, Value: []byte(value)} }

func holds(t *testing.T, s store.Store, key, want string) {
	t.Helper()
	if got, err := s.Get(key); err != nil || string(got) != want {
		t.Errorf("%.40q is %.40q, %v; want %.40q", key, got, err, want)
	}
}

func addBlob(t *testing.T, s store.Store, text string, secret bool) string {
	w := s.NewBlobWriter()
	sum, err := w.Add(int64(len(text)), secret, func(to io.Writer) error { _, err := io.WriteString(to, text); return err })
	must(t, errors.Join(err, w.Flush()))
	return sum
}

// TestTheContract holds both durable stores to the same. reopen gives the store as the next process finds it: for a cluster, a new replica.
func TestTheContract(t *testing.T) {
	for name, prepare := range map[string]func(*testing.T) (reopen func() store.Store){
		"Badger": func(t *testing.T) func() store.Store {
			dir := t.TempDir()
			return func() store.Store {
				s, err := store.Open(dir, store.Key{1})
				must(t, err)
				return s
			}
		},
		"NATS": func(t *testing.T) func() store.Store {
			nats := startNATS(t)
			return func() store.Store {
				s := replica(t, nats)
				<-s.campaign()
				return s
			}
		},
	} {
		t.Run(name, func(t *testing.T) { t.Parallel(); contract(t, prepare(t)) })
	}
}

func contract(t *testing.T, reopen func() store.Store) {
	s := reopen()
	records := map[string]string{"env/feature/x": "1", "env/*.> \xff": "odd", "empty": "", "large": strings.Repeat("v", 3<<20), "twice": "second"}
	must(t, s.Commit(set("gone", "x"), set("twice", "first"), set("twice", "second")))
	for key, value := range records {
		must(t, s.Commit(set(key, value)))
	}
	var many []store.Change
	for i := range 2 * store.MaxChanges {
		many = append(many, set(fmt.Sprintf("many/%04d", i), "m"))
	}
	must(t, errors.Join(s.Commit(many[:store.MaxChanges]...), s.WriteAll(many), s.Commit(store.Change{Key: "gone"}, store.Change{Key: "never"})))
	blobs := map[string]string{}
	for text, secret := range map[string]bool{"": false, "small": false, strings.Repeat("l", 2*store.LargeBlob): false, strings.Repeat("s", 2<<20): true} {
		blobs[addBlob(t, s, text, secret)] = text
	}
	swept, keep := addBlob(t, s, "swept", false), map[string]bool{}
	for sum := range blobs {
		keep[sum] = true
	}
	must(t, s.SweepBlobs(keep))
	check := func(s store.Store) {
		t.Helper()
		for key, value := range records {
			holds(t, s, key, value)
		}
		var scanned []string
		must(t, s.Scan("env/", func(key string, value []byte) error { scanned = append(scanned, key+"="+string(value)); return nil }))
		keys, err := s.Keys("many/")
		if _, gone := s.Get("gone"); !errors.Is(gone, store.ErrNotFound) || err != nil || len(keys) != len(many) || !slices.IsSorted(keys) ||
			!slices.Equal(scanned, []string{"env/*.> \xff=odd", "env/feature/x=1"}) {
			t.Errorf("a deleted key gives %v, a scan %q, and a listing %d keys and %v", gone, scanned, len(keys), err)
		}
		for sum, want := range blobs {
			stream, err := s.OpenBlob(sum)
			must(t, err)
			streamed, err := io.ReadAll(stream)
			if read, readErr := s.ReadBlob(sum); errors.Join(err, readErr, stream.Close()) != nil || string(read) != want || string(streamed) != want {
				t.Errorf("a blob of %d bytes reads as %d, %v", len(want), len(read), readErr)
			}
		}
		if _, err := s.ReadBlob(swept); err == nil {
			t.Error("a swept blob is read")
		}
	}
	check(s)
	must(t, s.Close())
	s = reopen()
	check(s)
	var backup bytes.Buffer
	dir := filepath.Join(t.TempDir(), "restored")
	must(t, errors.Join(s.Backup(&backup), s.Close(), store.Restore(dir, store.Key{1}, &backup)))
	restored, err := store.Open(dir, store.Key{1})
	must(t, err)
	check(restored)
	must(t, restored.Close())
}

func TestACommitOnStaleDataChangesNothing(t *testing.T) {
	t.Parallel()
	nats, gate := startNATS(t), make(chan struct{})
	a, b := replica(t, nats), unfollowed(t, nats, t.TempDir(), store.Key{1}).follow(t, func([]string) error { <-gate; return nil })
	must(t, a.Commit(set("shared", "a")))
	if err := b.Commit(set("own", "b"), set("shared", "b")); !errors.Is(err, store.ErrConflict) {
		t.Errorf("it gives %v", err)
	}
	close(gate)
	must(t, errors.Join(a.CatchUp(t.Context()), b.CatchUp(t.Context())))
	if _, err := a.Get("own"); !errors.Is(err, store.ErrNotFound) {
		t.Error("half of the commit was made")
	}
	holds(t, b, "shared", "a")
}

func TestReplicasCountTogetherWithoutLoss(t *testing.T) {
	t.Parallel()
	const replicas, each = 3, 30
	nats := startNATS(t)
	var group sync.WaitGroup
	for range replicas {
		// As in a server, the count is kept in memory under a lock that the follower takes too.
		var mu sync.Mutex
		count, s := 0, unfollowed(t, nats, t.TempDir(), store.Key{1})
		s.follow(t, func([]string) error {
			mu.Lock()
			defer mu.Unlock()
			text, err := s.Get("count")
			count, _ = strconv.Atoi(string(text))
			return err
		})
		group.Go(func() {
			for done := 0; done < each; {
				err := s.Insist(t.Context(), func() error {
					mu.Lock()
					defer mu.Unlock()
					err := s.Commit(set("count", strconv.Itoa(count+1)))
					if err == nil {
						count, done = count+1, done+1
					}
					return err
				})
				if err != nil && !errors.Is(err, store.ErrConflict) {
					t.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
	holds(t, replica(t, nats), "count", strconv.Itoa(replicas*each))
}

func TestADeposedHolderCannotCommit(t *testing.T) {
	t.Parallel()
	nats, gate := startNATS(t), make(chan struct{})
	// The first holder neither renews nor hears of anything more, as if its process had been paused.
	old, next := unfollowed(t, nats, t.TempDir(), store.Key{1}).follow(t, func([]string) error { <-gate; return nil }), replica(t, nats)
	if !old.acquire() {
		t.Fatal("a free lease cannot be taken")
	}
	must(t, errors.Join(old.CommitAsHolder(set("pointer", "old")), next.CatchUp(t.Context()), next.Commit(set("other", "x"))))
	if err := next.CommitAsHolder(set("pointer", "early")); next.acquire() || !errors.Is(err, ErrDeposed) {
		t.Errorf("a lease that is held can be used by another: %v", err)
	}
	<-next.campaign()
	if err := old.CommitAsHolder(set("pointer", "stale")); !errors.Is(err, store.ErrConflict) {
		t.Errorf("before it knows, it gets %v", err)
	}
	close(gate)
	must(t, old.CatchUp(t.Context()))
	if err := old.CommitAsHolder(set("pointer", "stale")); !errors.Is(err, ErrDeposed) {
		t.Errorf("once it knows, it gets %v", err)
	}
	holds(t, replica(t, nats), "pointer", "old")
	if answer, err := old.Ask(t.Context(), []byte("there")); string(answer) != "there!" || old.Holder() != next.Replica {
		t.Errorf("%s answers %q, %v", old.Holder(), answer, err)
	}
}

func TestAReplicaThatWasAwayLearnsOfDeletions(t *testing.T) {
	t.Parallel()
	nats, dir := startNATS(t), t.TempDir()
	stays, away := replica(t, nats), unfollowed(t, nats, dir, store.Key{1}).follow(t, ignore)
	must(t, errors.Join(stays.Commit(set("token", "t"), set("kept", "k")), away.CatchUp(t.Context()), away.Close()))
	must(t, errors.Join(stays.Commit(store.Change{Key: "token"}), stays.Commit(set("kept", "k2")), stays.purgeMarkers(t.Context(), -1)))
	var told []string
	back := unfollowed(t, nats, dir, store.Key{1}).follow(t, func(keys []string) error { told = append(told, keys...); return nil })
	if _, err := back.Get("token"); !errors.Is(err, store.ErrNotFound) || !slices.Contains(told, "token") {
		t.Errorf("it gives %v, and has told of %q", err, told)
	}
	must(t, stays.Insist(t.Context(), func() error { return stays.Commit(set("token", "again")) }))
}

func TestAReturningReplicaKeepsWhatIsRewrittenWhileItReads(t *testing.T) {
	t.Parallel()
	nats, dir, busy := startNATS(t), t.TempDir(), []string{"pointer", "token"}
	stays, away := replica(t, nats), unfollowed(t, nats, dir, store.Key{1}).follow(t, ignore)
	changes := []store.Change{set(busy[0], "first"), set(busy[1], "first")}
	for i := range 3 * store.MaxChanges {
		changes = append(changes, set(fmt.Sprint("many/", i), "m"))
	}
	must(t, errors.Join(stays.WriteAll(changes), away.CatchUp(t.Context()), away.Close()))
	writing, stop := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stop()
	writer.Go(func() {
		for i := 0; writing.Err() == nil; i++ {
			if err := stays.Commit(set(busy[i%2], strconv.Itoa(i))); err != nil {
				t.Error(err)
				return
			}
		}
	})
	for range 3 {
		back := unfollowed(t, nats, dir, store.Key{1})
		back.follow(t, func([]string) error {
			for _, key := range busy {
				if _, err := back.Get(key); err != nil {
					t.Errorf("%s gives %v", key, err)
				}
			}
			return nil
		})
		must(t, back.Close())
	}
}

func TestNATSHoldsNoPlainText(t *testing.T) {
	t.Parallel()
	nats := startNATS(t)
	s := replica(t, nats)
	must(t, s.Commit(set("minion/telltale", "telltale"), set("large", strings.Repeat("telltale", maxInline))))
	sum, bytesRead := addBlob(t, s, "telltale", true), 0
	must(t, filepath.WalkDir(nats.StoreDir(), func(path string, _ fs.DirEntry, err error) error {
		text, _ := os.ReadFile(path)
		if bytesRead += len(text); bytes.Contains(text, []byte("telltale")) || bytes.Contains(text, []byte(sum)) {
			t.Errorf("%s tells", path)
		}
		return err
	}))
	err := unfollowed(t, nats, t.TempDir(), store.Key{2}).Follow(t.Context(), true, ignore)
	if bytesRead < maxInline || err == nil || !strings.Contains(err.Error(), "another secret key") {
		t.Errorf("%d bytes were searched, and another key gives %v", bytesRead, err)
	}
}

func TestImport(t *testing.T) {
	t.Parallel()
	nats := startNATS(t)
	single := unfollowed(t, nats, t.TempDir(), store.Key{1})
	must(t, single.Durable.Commit(set("k", "v"), set("empty", "")))
	sum := addBlob(t, single.Durable, strings.Repeat("l", 2*store.LargeBlob), false)
	// One that was cut short keeps replicas waiting, and can be run again.
	_, err := single.beginImport(t.Context())
	must(t, err)
	early := unfollowed(t, nats, t.TempDir(), store.Key{1})
	if err := early.connect(t.Context(), true); err == nil || !strings.Contains(err.Error(), "import to finish") {
		t.Errorf("during an import, joining gives %v", err)
	}
	if records, files, err := single.Import(t.Context()); records != 2 || files != 1 || err != nil {
		t.Fatalf("it copies %d and %d: %v", records, files, err)
	}
	holds(t, early.follow(t, ignore), "k", "v")
	holds(t, early, "empty", "")
	_, err = early.ReadBlob(sum)
	if _, _, again := single.Import(t.Context()); err != nil || again == nil {
		t.Errorf("the file gives %v, and a second import %v", err, again)
	}
}

func FuzzRecords(f *testing.F) {
	f.Add(record{inObject, "key", []byte("body")}.encode())
	f.Add([]byte{0, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 1})
	f.Fuzz(func(t *testing.T, text []byte) {
		if r, err := decodeRecord(text); err == nil {
			if again, err := decodeRecord(r.encode()); err != nil || again.key != r.key || again.kind != r.kind || !bytes.Equal(again.body, r.body) {
				t.Errorf("%v comes back as %v, %v", r, again, err)
			}
		}
	})
}
