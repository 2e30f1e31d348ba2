package store

import (
	"archive/tar"
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// A backup is a tar archive within an OpenPGP message, whose passphrase is the secret key's text.
// A record is named by its key in hexadecimal, and a large blob by its hash.
const recordsFolder, filesFolder = "records/", "files/"

func (k Key) passphrase() []byte { return fmt.Appendf(nil, "%x", k[:]) }

// Backup writes the store as it is at one moment. No blob may be swept meanwhile.
// A damaged file is left out, so that the rest can still be saved.
func (d *Durable) Backup(to io.Writer) error {
	sealed, err := openpgp.SymmetricallyEncrypt(to, d.key.passphrase(), &openpgp.FileHints{IsBinary: true},
		&packet.Config{DefaultCipher: packet.CipherAES256, DefaultCompressionAlgo: packet.CompressionZLIB, CompressionConfig: &packet.CompressionConfig{Level: 1}})
	if err != nil {
		return err
	}
	archive := tar.NewWriter(sealed)
	add := func(name string, size int64, from io.Reader) error {
		err := archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600})
		if err == nil {
			_, err = io.Copy(archive, from)
		}
		return err
	}
	err = d.Scan("", func(key string, value []byte) error {
		return add(fmt.Sprintf("%s%x", recordsFolder, key), int64(len(value)), bytes.NewReader(value))
	})
	// Listed after the records, the files include all that those name.
	large, listErr := d.largeBlobs()
	for err = errors.Join(err, listErr); len(large) > 0 && err == nil; large = large[1:] {
		var file *os.File
		if file, err = d.openLarge(large[0]); err == nil {
			size, _ := file.Seek(0, io.SeekEnd)
			err = errors.Join(add(filesFolder+large[0], size, io.NewSectionReader(file, 0, size)), file.Close())
		} else if errors.Is(err, ErrDamagedFile) || errors.Is(err, fs.ErrNotExist) {
			err = nil // an aborted batch may have taken it since the listing
		}
	}
	if err != nil {
		return err
	}
	return errors.Join(archive.Close(), sealed.Close())
}

// Restore makes a store from a backup, in a folder that must not exist. On failure it leaves nothing there.
func Restore(dir string, key Key, from io.Reader) error {
	if _, err := os.Stat(dir); err == nil {
		return fmt.Errorf("%s holds a store already; move it away first", dir)
	}
	partial := dir + ".restoring"
	defer func() { _ = os.RemoveAll(partial) }()
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	d, err := Open(partial, key)
	if err != nil {
		return err
	}
	if err := errors.Join(d.load(from), d.Close()); err != nil {
		return fmt.Errorf("cannot restore the backup: %w", err)
	}
	// Opening checks the format that the backup brought.
	if d, err = Open(partial, key); err == nil {
		err = d.Close()
	}
	if err != nil {
		return err
	}
	return os.Rename(partial, dir)
}

func (d *Durable) load(from io.Reader) error {
	asked := false
	message, err := openpgp.ReadMessage(from, openpgp.EntityList{}, func([]openpgp.Key, bool) ([]byte, error) {
		if asked {
			return nil, errors.New("wrong key")
		}
		asked = true
		return d.key.passphrase(), nil
	}, nil)
	if err != nil || !message.IsSymmetricallyEncrypted {
		return errors.New("it is no backup, or was made with another secret key")
	}
	archive, batch := tar.NewReader(message.UnverifiedBody), d.NewBlobWriter()
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// The message's integrity is checked at its very end.
			if _, err = io.Copy(io.Discard, message.UnverifiedBody); err == nil {
				return batch.Flush()
			}
		}
		if err == nil {
			err = batch.restore(header, archive)
		}
		if err != nil {
			return fmt.Errorf("it is cut short or damaged: %w", err)
		}
	}
}

func (w *BlobWriter) restore(header *tar.Header, from io.Reader) error {
	name, isRecord := strings.CutPrefix(header.Name, recordsFolder)
	if !isRecord {
		_, err := w.Add(header.Size, false, func(to io.Writer) error {
			_, err := io.Copy(to, from)
			return err
		})
		return err
	}
	key, err := hex.DecodeString(name)
	if err != nil {
		return err
	}
	value, err := io.ReadAll(io.LimitReader(from, 2*MaxSecretBlob))
	w.pending = append(w.pending, Change{string(key), value})
	if w.bytes += len(value); err == nil && w.bytes > 8<<20 {
		err = w.Flush()
	}
	return err
}
