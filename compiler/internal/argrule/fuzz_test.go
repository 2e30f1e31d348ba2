package argrule

import "testing"

func FuzzReadSlot(f *testing.F) {
	for _, call := range []string{"test.echo(a)", `a.b('', [c], d="e\"") ~ f`, "a.b(#\n{)"} {
		f.Add(call)
	}
	f.Fuzz(func(t *testing.T, call string) {
		if read := ReadSlot(slotPrefix + "salt:" + call); read.Function != "" && read.Crash != "" {
			t.Errorf("%q both is read and crashes: %+v", call, read)
		}
	})
}

func FuzzCronField(f *testing.F) {
	for _, field := range []string{"*/5", "1-5/2,7", "mon-fri", "~", "/,"} {
		f.Add(field)
	}
	f.Fuzz(func(t *testing.T, field string) {
		if minutes := cronFields[0]; minutes.fault(field+",60") == "" {
			t.Errorf("%q hides a minute that is out of range", field)
		}
	})
}
