package ledger

import (
	"bytes"
	"fmt"
	"reflect"
	"testing"

	"github.com/saltern/saltern/compiler/internal/archive"
)

// fill gives every field, exported or not, a value of its own.
func fill(v reflect.Value, count *int) {
	v = reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem()
	switch *count++; {
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), count)
		}
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), count)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), count)
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.String:
		v.SetString(fmt.Sprint(*count))
	default:
		v.Set(reflect.ValueOf(*count).Convert(v.Type()))
	}
}

func TestEveryFieldOfANoteIsSaved(t *testing.T) {
	var full Note
	fill(reflect.ValueOf(&full).Elem(), new(0))
	var out bytes.Buffer
	notes, w := []*Note{&full, {}}, archive.NewWriter(&out)
	w.Add("notes", "", archive.Key{}, func(c *archive.Coder) { CodeNotes(c, &notes) })
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	var restored []*Note
	if !archive.NewReader(out.Bytes()).Open("notes", archive.Key{}, func(c *archive.Coder) { CodeNotes(c, &restored) }) {
		t.Fatal("they do not open")
	}
	if !reflect.DeepEqual(restored, notes) {
		t.Errorf("%+v comes back as %+v", full, *restored[0])
	}
}
