package cluster

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/saltern/saltern/store"
)

// sealer keeps names and contents from whoever can read NATS.
type sealer struct {
	records       cipher.AEAD
	names, stream []byte
}

func derive(key []byte, purpose string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

func newSealer(key store.Key) *sealer {
	// Neither fails with a key of 32 bytes.
	block, _ := aes.NewCipher(derive(key[:], "cluster records"))
	records, _ := cipher.NewGCMWithRandomNonce(block)
	return &sealer{records, derive(key[:], "cluster names"), derive(key[:], "cluster files")}
}

// name stands for a key or a hash, in letters that NATS allows.
func (s *sealer) name(of string) string { return fmt.Sprintf("%.20x", derive(s.names, of)) }

// close encrypts a value so that it opens only under the same name.
func (s *sealer) close(name string, plain []byte) []byte {
	return s.records.Seal(nil, nil, plain, []byte(name))
}

func (s *sealer) open(name string, sealed []byte) ([]byte, error) {
	return s.records.Open(nil, nil, sealed, []byte(name))
}

// closeStream encrypts as an OpenPGP packet, whose chunks are authenticated one by one.
func (s *sealer) closeStream(to io.Writer) (io.WriteCloser, error) {
	return packet.SerializeSymmetricallyEncrypted(to, packet.CipherAES256, true, packet.CipherSuite{Cipher: packet.CipherAES256, Mode: packet.AEADModeGCM}, s.stream,
		&packet.Config{AEADConfig: &packet.AEADConfig{ChunkSize: 16 << 10}})
}

func (s *sealer) openStream(from io.Reader) (io.ReadCloser, error) {
	read, err := packet.Read(from)
	if sealed, ok := read.(*packet.SymmetricallyEncrypted); ok && err == nil && sealed.Version == 2 {
		return sealed.Decrypt(packet.CipherAES256, s.stream)
	}
	return nil, errors.Join(err, errors.New("it is not encrypted as saltern does"))
}

// kind says what a record's body holds.
type kind byte

const (
	inline kind = iota
	inObject
	deletion
)

// record is a key with its value, with the hash of the object that holds the value, or with neither.
type record struct {
	kind kind
	key  string
	body []byte
}

func (r record) encode() []byte {
	return append(append(binary.AppendUvarint([]byte{byte(r.kind)}, uint64(len(r.key))), r.key...), r.body...)
}

func decodeRecord(text []byte) (record, error) {
	if len(text) > 0 && kind(text[0]) <= deletion {
		if size, width := binary.Uvarint(text[1:]); width > 0 && size <= uint64(len(text)-1-width) {
			rest := text[1+width:]
			return record{kind(text[0]), string(rest[:size]), rest[size:]}, nil
		}
	}
	return record{}, errors.New("it is not a record")
}
