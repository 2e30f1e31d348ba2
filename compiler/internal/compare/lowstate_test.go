package compare

import (
	"encoding/json"
	"slices"
	"testing"
)

func FuzzElementsAgreeWithTheStandardDecoder(f *testing.F) {
	for _, text := range []string{`[]`, `[1,"a,]",{"b":[{}]}]`, `["\\","\"",[[],[]]]`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var items []json.RawMessage
		if json.Unmarshal([]byte(text), &items) != nil || items == nil {
			return
		}
		compact, _ := json.Marshal(items)
		_ = json.Unmarshal(compact, &items)
		var got []string
		for at := 1; at < len(compact)-1; at += len(got[len(got)-1]) + 1 {
			got = append(got, string(compact[at:endOfElement(string(compact), at)]))
		}
		if !slices.EqualFunc(got, items, func(a string, b json.RawMessage) bool { return a == string(b) }) {
			t.Errorf("%s gives %q", compact, got)
		}
	})
}
