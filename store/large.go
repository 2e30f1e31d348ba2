package store

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// A damaged file keeps this suffix until its blob is added again or swept, so that a restart remembers it.
const damagedSuffix = ".damaged"

// fileCheck remembers the file that last matched a large blob's hash.
type fileCheck struct {
	// mu is held while the file is hashed, so that a fleet that asks at once has it hashed once.
	mu   sync.Mutex
	good fs.FileInfo
}

func (d *Durable) checkOf(sum string) *fileCheck {
	check, known := d.checks.Load(sum)
	if !known {
		check, _ = d.checks.LoadOrStore(sum, new(fileCheck))
	}
	return check.(*fileCheck)
}

// openLarge opens a large blob. It hashes the file at first, and again whenever the file's
// identity, size or time has changed. One that does not match is set aside.
func (d *Durable) openLarge(sum string) (*os.File, error) {
	path := filepath.Join(d.largeDir, sum)
	file, err := os.Open(path)
	if err != nil {
		if _, absent := os.Stat(path + damagedSuffix); absent == nil && errors.Is(err, fs.ErrNotExist) {
			err = ErrDamagedFile
		}
		return nil, err
	}
	check := d.checkOf(sum)
	check.mu.Lock()
	defer check.mu.Unlock()
	info, err := file.Stat()
	if err == nil && !isUnchanged(check.good, info) {
		err = verifyFile(file, info.Size(), sum)
	}
	if err == nil {
		check.good = info
		return file, nil
	}
	_ = file.Close()
	// The blob may have been added again since the file was opened.
	if now, _ := os.Stat(path); errors.Is(err, ErrDamagedFile) && isUnchanged(now, info) {
		err = errors.Join(err, os.Rename(path, path+damagedSuffix))
	}
	return nil, err
}

func isUnchanged(a, b fs.FileInfo) bool {
	return a != nil && os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

func verifyFile(file *os.File, size int64, sum string) error {
	hasher := sha256.New()
	if _, err := io.Copy(hasher, io.NewSectionReader(file, 0, size)); err != nil {
		return err
	}
	if hex.EncodeToString(hasher.Sum(nil)) != sum {
		return ErrDamagedFile
	}
	return nil
}

// readLarge has the file hashed anew, which also finds damage that left its size and time alone.
func (d *Durable) readLarge(sum string) ([]byte, error) {
	if check, known := d.checks.Load(sum); known {
		check := check.(*fileCheck)
		check.mu.Lock()
		check.good = nil
		check.mu.Unlock()
	}
	file, err := d.openLarge(sum)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(file)
}

func readingError(sum string, err error) error {
	return fmt.Errorf("reading the stored file %.12s: %w", sum, err)
}
