package saltlib

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/saltern/saltern/compiler/internal/standin"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/internal/yaml"
)

var hashes = map[string]func() hash.Hash{"md5": md5.New, "sha1": sha1.New, "sha256": sha256.New, "sha512": sha512.New}

// uuidNamespace is the one in which Salt's uuid filter makes its names.
var uuidNamespace = uuid.MustParse("91633EBF-1C86-5E33-935A-28061F4B480E")

// rawBytes returns the bytes of a string or of bytes.
func rawBytes(v Value) string {
	if raw, ok := v.(value.Bytes); ok {
		return string(raw)
	}
	return value.Text(v)
}

func utf8Text(raw string) string {
	if !utf8.ValidString(raw) {
		panic(value.Errorf(value.ValueError, "the text is not valid UTF-8"))
	}
	return raw
}

func hexOf(sum []byte) string { return hex.EncodeToString(sum) }

func hashNamed(name string) func() hash.Hash {
	if hashes[name] == nil {
		panic(value.Errorf(value.ValueError, "there is no hash function %s", value.Repr(name)))
	}
	return hashes[name]
}

func sum(h hash.Hash, input Value) []byte {
	h.Write([]byte(rawBytes(input)))
	return h.Sum(nil)
}

func digest(name string) func(value.Call) Value {
	return func(c value.Call) Value { return hexOf(sum(hashes[name](), c.Args[0])) }
}

func signature(c value.Call, name string) []byte {
	return sum(hmac.New(hashNamed(name), []byte(rawBytes(c.Args[1]))), c.Args[0])
}

func hmacCompute(c value.Call) Value { return hexOf(signature(c, "sha256")) }

func hmacVerify(c value.Call) Value {
	return base64.StdEncoding.EncodeToString(signature(c, "sha256")) == rawBytes(c.Args[2])
}

func base64Encode(c value.Call) Value {
	encoded := base64.StdEncoding.EncodeToString([]byte(rawBytes(c.Args[0])))
	value.CheckText(len(encoded))
	return encoded
}

// base64Decode passes over what is not base64, and stops at the padding, as Python's does.
func base64Decode(c value.Call) Value {
	// Nobody knows what the secret decodes to, so its stand-in does for that too.
	if text := strings.TrimSpace(rawBytes(c.Args[0])); standin.Is(text) {
		return text
	}
	kept := strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf && (r == '+' || r == '/' || r == '=' || value.IsDigit(byte(r)) || (r|0x20 >= 'a' && r|0x20 <= 'z')) {
			return r
		}
		return -1
	}, rawBytes(c.Args[0]))
	digits, _, _ := strings.Cut(kept, "=")
	raw, err := base64.StdEncoding.DecodeString(kept[:min(len(kept), (len(digits)+3)/4*4)])
	switch {
	case err != nil:
		panic(value.Errorf(value.ValueError, "the text is not valid base64"))
	case utf8.Valid(raw):
		return string(raw)
	}
	return value.Bytes(raw)
}

func addHashFilters(add adder) {
	for name := range hashes {
		add(name+"(instr)", digest(name))
	}
	add("base64_encode(instr)", base64Encode)
	add("base64_decode(instr)", base64Decode)
	add("hmac(string, shared_secret, challenge_hmac)", hmacVerify)
	add("hmac_compute(string, shared_secret)", hmacCompute)
	add("uuid(val)", func(c value.Call) Value { return uuid.NewSHA1(uuidNamespace, []byte(rawBytes(c.Args[0]))).String() })
}

func addHashFunctions(add adder) {
	for _, name := range []string{"md5", "sha256", "sha512"} {
		add("hashutil."+name+"_digest(instr)", digest(name))
	}
	add("hashutil.digest(instr, checksum='md5')", func(c value.Call) Value {
		if c.Str(1) == "sha1" {
			panic(value.Errorf(value.ValueError, "hashutil.digest offers md5, sha256 and sha512"))
		}
		return hexOf(sum(hashNamed(c.Str(1))(), c.Args[0]))
	})
	add("hashutil.base64_b64encode(instr)", base64Encode)
	add("hashutil.base64_b64decode(instr)", base64Decode, "hashutil.base64_decodestring")
	add("hashutil.base64_encodestring(instr)", func(c value.Call) Value { return yaml.Base64Lines(value.Bytes(rawBytes(c.Args[0]))) })
	add("hashutil.hmac_signature(string, shared_secret, challenge_hmac)", hmacVerify)
	add("hashutil.hmac_compute(string, shared_secret)", hmacCompute)
	add("hashutil.github_signature(string, shared_secret, challenge_hmac)", func(c value.Call) Value {
		name, challenge, _ := strings.Cut(c.Text(2), "=")
		return hexOf(signature(c, name)) == challenge
	})
}
