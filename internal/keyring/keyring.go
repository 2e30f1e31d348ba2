// Package keyring decrypts pillar's gpg blocks.
package keyring

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
)

// A block may be compressed, so what it opens to is limited.
const maxPlain = 16 << 20

// Keyring holds private keys. It is safe for concurrent use.
type Keyring struct {
	// ID tells one set of keys from another.
	ID     string
	keys   openpgp.EntityList
	opened sync.Map
}

// Load reads what `gpg --export-secret-keys` writes, with or without --armor. passphraseFile may be "".
func Load(keyFile, passphraseFile string) (*Keyring, error) {
	k, err := load(keyFile, passphraseFile)
	if err != nil {
		return nil, fmt.Errorf("cannot use the gpg_key %s: %w", keyFile, err)
	}
	return k, nil
}

func load(keyFile, passphraseFile string) (*Keyring, error) {
	text, err := os.ReadFile(keyFile)
	if err != nil {
		return nil, err
	}
	k := &Keyring{}
	if k.keys, err = openpgp.ReadArmoredKeyRing(bytes.NewReader(text)); err != nil {
		k.keys, err = openpgp.ReadKeyRing(bytes.NewReader(text))
	}
	if err != nil || len(k.keys) == 0 || k.keys[0].PrivateKey == nil {
		return nil, errors.New("it holds no private key; write it with `gpg --export-secret-keys --armor`")
	}
	var passphrase []byte
	if passphraseFile != "" {
		if passphrase, err = os.ReadFile(passphraseFile); err != nil {
			return nil, err
		}
	}
	for _, key := range k.keys {
		if key.DecryptPrivateKeys(bytes.TrimRight(passphrase, "\r\n")) != nil {
			return nil, errors.New("its passphrase is missing or wrong; set gpg_passphrase_file")
		}
		k.ID += key.PrimaryKey.KeyIdString()
	}
	return k, nil
}

// Decrypt opens an armoured message, and remembers the result: every minion asks for the same ones.
func (k *Keyring) Decrypt(block string) (string, error) {
	if plain, ok := k.opened.Load(block); ok {
		return plain.(string), nil
	}
	armoured, err := armor.Decode(strings.NewReader(block))
	if err != nil {
		return "", errors.New("its armour is broken")
	}
	message, err := openpgp.ReadMessage(armoured.Body, k.keys, nil, nil)
	if err != nil {
		return "", errors.New("it is damaged, or is for another key")
	}
	plain, err := io.ReadAll(io.LimitReader(message.UnverifiedBody, maxPlain+1))
	if err != nil || len(plain) > maxPlain {
		return "", fmt.Errorf("it is damaged, or opens to more than %d MiB", maxPlain>>20)
	}
	k.opened.Store(block, string(plain))
	return string(plain), nil
}
