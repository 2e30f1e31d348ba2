// Package textfile reads saltern's own inputs as people save them.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// Read returns a file as UTF-8 without a byte order mark. It refuses one of more than limit bytes.
func Read(path string, limit int64) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", cause(err)
	}
	defer func() { _ = file.Close() }()
	var text strings.Builder
	info, err := file.Stat()
	if err == nil && info.Size() <= limit {
		text.Grow(int(info.Size()))
		_, err = io.Copy(&text, io.LimitReader(file, limit+1))
	}
	switch {
	case err != nil:
		return "", cause(err)
	case max(info.Size(), int64(text.Len())) > limit:
		return "", fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
	}
	return Decode(text.String())
}

// cause drops the path, which the caller names.
func cause(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err
	}
	return err
}

// Decode follows a byte order mark. PowerShell redirects output as UTF-16.
func Decode(text string) (string, error) {
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().String(text)
	}
	if !utf8.ValidString(text) {
		return "", errors.New("it is not UTF-8")
	}
	return strings.TrimPrefix(text, "\ufeff"), nil
}
