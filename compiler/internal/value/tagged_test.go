package value

import "testing"

func FuzzTagsSurviveARoundTrip(f *testing.F) {
	for _, seed := range []string{
		`{"__saltern__":"dict","value":[[1,{"__saltern__":"bytes","value":"/w=="}],[{"__saltern__":"tuple","value":[null]},2],["__saltern__",3]]}`,
		`[{"__saltern__":"set","value":[1,"a"]},{"__saltern__":"float","value":"-inf"},{"plain":1.5}]`, `{"__saltern__":"dict","value":[[[],1]]}`, `{"__saltern__":7}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var v Value
		var written []byte
		if Catch(func() { v = Untag(ParseJSON(text, false)); written = Tagged.Append(nil, v) }) != nil {
			return
		}
		if again := Untag(ParseJSON(string(written), false)); string(Tagged.Append(nil, again)) != string(written) || TypeName(again) != TypeName(v) {
			t.Errorf("%s comes back as %s", Repr(v), Repr(again))
		}
	})
}
