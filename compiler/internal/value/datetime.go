package value

import (
	"fmt"
	"strings"
	"time"
)

// DateTime is Python's naive datetime, or its date.
type DateTime struct {
	Time     time.Time
	DateOnly bool
}

// TypeName implements Object.
func (d DateTime) TypeName() string {
	if d.DateOnly {
		return "date"
	}
	return "datetime"
}

func (d DateTime) String() string {
	switch {
	case d.DateOnly:
		return d.Time.Format(time.DateOnly)
	case d.Time.Nanosecond() >= 1000:
		return d.Time.Format(time.DateTime + ".000000")
	}
	return d.Time.Format(time.DateTime)
}

func (d DateTime) fields() []Value {
	t := d.Time
	fields := []Value{t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond() / 1000}
	if d.DateOnly {
		return fields[:3]
	}
	return fields
}

// Repr is Python's repr.
func (d DateTime) Repr() string {
	fields := d.fields()
	for len(fields) > 5 && fields[len(fields)-1] == 0 {
		fields = fields[:len(fields)-1]
	}
	return "datetime." + d.TypeName() + Repr(NewTuple(fields...))
}

// Attr implements HasAttrs.
func (d DateTime) Attr(name string) (Value, bool) {
	for i, field := range d.fields() {
		if name == [...]string{"year", "month", "day", "hour", "minute", "second", "microsecond"}[i] {
			return field, true
		}
	}
	switch name {
	case "strftime":
		return Define("strftime(format)", func(c Call) Value { return Strftime(d.Time, c.Text(0)) }), true
	case "isoformat":
		return Define("isoformat(sep='T')", func(c Call) Value { return strings.Replace(d.String(), " ", c.Text(0), 1) }), true
	}
	return nil, false
}

var strftimeLayouts = map[byte]string{
	'a': "Mon", 'A': "Monday", 'b': "Jan", 'h': "Jan", 'B': "January", 'c': time.ANSIC, 'd': "02", 'e': "_2",
	'D': "01/02/06", 'x': "01/02/06", 'F': time.DateOnly, 'H': "15", 'I': "03", 'j': "002", 'm': "01",
	'M': "04", 'p': "PM", 'P': "pm", 'r': "03:04:05 PM", 'R': "15:04", 'S': "05", 'T': time.TimeOnly,
	'X': time.TimeOnly, 'y': "06", 'Y': "2006", 'z': "", 'Z': "", 'n': "\n", 't': "\t", '%': "%",
}

// Strftime formats a naive time as C's strftime does in the C locale.
func Strftime(t time.Time, format string) string {
	var out strings.Builder
	for i := 0; i < len(format); i++ {
		if format[i] != '%' || i == len(format)-1 {
			out.WriteByte(format[i])
			continue
		}
		i++
		unpadded := format[i] == '-' && i < len(format)-1
		if unpadded {
			i++
		}
		field := strftimeField(t, format[i])
		for unpadded && len(field) > 1 && (field[0] == '0' || field[0] == ' ') {
			field = field[1:]
		}
		out.WriteString(field)
		CheckText(out.Len())
	}
	return out.String()
}

func strftimeField(t time.Time, verb byte) string {
	if layout, ok := strftimeLayouts[verb]; ok {
		return t.Format(layout)
	}
	isoYear, isoWeek := t.ISOWeek()
	sinceMonday := (int(t.Weekday()) + 6) % 7
	switch verb {
	case 'f':
		return fmt.Sprintf("%06d", t.Nanosecond()/1000)
	case 's':
		return fmt.Sprint(t.Unix())
	case 'w':
		return fmt.Sprint(int(t.Weekday()))
	case 'u':
		return fmt.Sprint(sinceMonday + 1)
	case 'U':
		return fmt.Sprintf("%02d", (t.YearDay()+6-int(t.Weekday()))/7)
	case 'W':
		return fmt.Sprintf("%02d", (t.YearDay()+6-sinceMonday)/7)
	case 'V':
		return fmt.Sprintf("%02d", isoWeek)
	case 'G':
		return fmt.Sprint(isoYear)
	case 'C':
		return fmt.Sprintf("%02d", t.Year()/100)
	case 'k':
		return fmt.Sprintf("%2d", t.Hour())
	case 'l':
		return fmt.Sprintf("%2d", (t.Hour()+11)%12+1)
	}
	return "%" + string([]byte{verb})
}
