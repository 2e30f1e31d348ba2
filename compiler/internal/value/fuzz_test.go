package value

import (
	"encoding/json"
	"math"
	"testing"
	"unicode/utf8"
)

// FuzzJSON checks the reader against the standard library's, and the writer against the reader.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`{"a": [1, 2.0, -3e2, null, true], "b": "\u00e9\n"}`, `[123456789012345678901234567890]`, `NaN`, `{"a":}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var v Value
		if raised := Catch(func() { v = ParseJSON(text, true) }); raised != nil {
			if json.Valid([]byte(text)) && raised.Kind != LimitError {
				t.Fatalf("valid JSON is refused: %s", raised.Message)
			}
			return
		}
		written := Compact.Append(nil, v)
		if again := Compact.Append(nil, ParseJSON(string(written), false)); !json.Valid(written) || (utf8.ValidString(text) && string(again) != string(written)) {
			t.Fatalf("it is written as %s, and then as %s", written, again)
		}
	})
}

// FuzzFormat checks that %, format, strftime and number texts give a result within the limit, or raise.
func FuzzFormat(f *testing.F) {
	for _, seed := range []string{"%-5.2f|%(a)s", "*^+#010,.3g", "%Y-%m-%d %-H", "0x_1f", "1_0.5e3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, v := range []Value{1, -2.5, "é", DictOf("a", nil), NewTuple(1, 2), DateTime{}} {
			for _, format := range []func() string{func() string { return Percent(text, v, false) }, func() string { return Format(v, text) }} {
				var out string
				if Catch(func() { out = format() }) == nil && len(out) > 2*MaxText {
					t.Fatalf("%s gives %d bytes", Repr(v), len(out))
				}
			}
		}
		if n, ok := ParseFloat(text); ok && !math.IsNaN(n) {
			if again, _ := ParseFloat(FormatFloat(n)); again != n {
				t.Fatalf("%v is written as %s", n, FormatFloat(n))
			}
		}
	})
}

// FuzzJSONSeries holds that what was read before has no bearing on what a text is read as.
func FuzzJSONSeries(f *testing.F) {
	f.Add(`{"a": 1, "b": [2], "c": true}`, `{"a": 12, "b": [2], "c": true, "d": {}}`)
	f.Add(`{"a": {"b": 1}, "a": "x"}`, `{"a": {"b": 1} "a": "x"}`)
	f.Add(`{"a": 1, "b": `, `{"a": 1`)
	f.Fuzz(func(t *testing.T, before, text string) {
		var series JSONSeries
		var got, want Value
		_ = Catch(func() { series.Parse(before) })
		raised, wanted := Catch(func() { got = series.Parse(text) }), Catch(func() { want = ParseJSON(text, false) })
		if (raised == nil) != (wanted == nil) || Repr(got) != Repr(want) {
			t.Fatalf("got %s and %v, want %s and %v", Repr(got), raised, Repr(want), wanted)
		}
	})
}
