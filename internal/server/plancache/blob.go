package plancache

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/saltern/saltern/store"
)

// A blob is a long text in numbered pieces, which ends where one is missing. It is written in place,
// so after a crash its pieces may be of two texts. A saved build takes that as misses.
const (
	blobPrefix = "s"
	pieceBytes = 256 << 10
)

func pieceKey(name string, number int) string {
	return fmt.Sprintf("%s%s\x00%06d", blobPrefix, name, number)
}

// ReadBlob returns nil if there is none.
func ReadBlob(cache *store.Cache, name string) []byte {
	var pieces [][]byte
	for {
		piece := cache.Get(pieceKey(name, len(pieces)))
		if piece == nil {
			return bytes.Join(pieces, nil)
		}
		pieces = append(pieces, piece)
	}
}

// WriteBlob stores what fill writes, and returns its size.
func WriteBlob(cache *store.Cache, name string, fill func(io.Writer) error) (int64, error) {
	pieces := &pieceWriter{cache: cache, name: name}
	buffered := bufio.NewWriterSize(pieces, pieceBytes)
	err := cmp.Or(fill(buffered), buffered.Flush(), cache.Put([]store.Change{{Key: pieceKey(name, pieces.count)}}))
	return pieces.bytes, err
}

type pieceWriter struct {
	cache *store.Cache
	name  string
	count int
	bytes int64
}

func (w *pieceWriter) Write(text []byte) (int, error) {
	for piece := range slices.Chunk(text, pieceBytes) {
		if err := w.cache.Put([]store.Change{{Key: pieceKey(w.name, w.count), Value: piece}}); err != nil {
			return 0, err
		}
		w.count, w.bytes = w.count+1, w.bytes+int64(len(piece))
	}
	return len(text), nil
}
