package argrule

import (
	"slices"
	"strconv"
	"strings"

	"github.com/saltern/saltern/compiler/internal/value"
)

func commandRules() []section {
	const envHint = "write each variable as `- NAME: value` under env"
	hasInterval := either(written("seconds"), written("minutes"), written("hours"), written("days"))
	isActive := either(omitted("commented"), falsy("commented"))
	cron := []rule{
		unscheduled("name", "cron cuts a command at the first %, and gives it the rest as input", `write \% for each`,
			where("name", textThat(func(command string) bool { return strings.Contains(strings.ReplaceAll(command, `\%`, ""), "%") })), isActive),
		unscheduled("name", "the command has several lines, and a crontab entry has one", "join them with >-, or call a script",
			where("name", textThat(func(command string) bool { return strings.Contains(strings.TrimSpace(command), "\n") }))),
		unscheduled("special", "special is not a word that cron knows", "write @reboot, @hourly, @daily, @weekly, @monthly or @yearly, in quotes",
			given("special"), where("special", isBadSpecial)),
	}
	for _, field := range cronFields {
		cron = append(cron,
			unscheduled(field.key, "the {key} of cron.present {detail}", "it takes "+strconv.Itoa(field.least)+" to "+strconv.Itoa(field.most)+", *, ranges, steps and lists with commas",
				written(field.key), faulty(field.key, field.fault), unset("special")),
			overridden(field.key, "special", "remove one").provided(where(field.key, outside("*"))))
	}
	return []section{
		{"cmd.run cmd.script cmd.wait cmd.watch cmd.wait_script", []rule{
			refused("env", "the env of {function} must be a list or a mapping, but is {detail}", envHint, ofKind("env", isNot(list|mapping|none))),
			dropped("env", "an item of env is not one name with its value, so Salt does not set the variables", envHint,
				either(anItem("env", holding("=")), anItem("env", hasSeveralKeys), anItem("env", is(none|list)))),
			refused("stateful", "stateful is an empty list", "write true, or a list with test_name", where("stateful", is(list)), falsy("stateful")),
			dropped("stateful", "stateful is {detail}, which Salt takes for false", "write true without quotes, or a list with test_name", truthy("stateful"), ofKind("stateful", is(text|mapping))),
			refused("timeout", "the timeout of {function} must be a number of seconds, but is {detail}", "write a number without quotes or a unit", truthy("timeout"), ofKind("timeout", is(text|list|mapping))),
		}},
		{"cmd.run cmd.wait cmd.watch", []rule{absolute("cwd").provided(truthy("cwd"))}},
		{"cmd.script cmd.wait_script", []rule{shapedIfTrue("context", mapping, 0), shapedIfTrue("defaults", mapping, 0)}},
		{"cron.present", cron},
		{"schedule.present", []rule{
			needed("function", "a function", "add `- function: state.apply`", omitted("function")),
			refused("when", "schedule.present takes when, or seconds, minutes, hours and days, but not both", "remove one", written("when"), hasInterval),
			refused("cron", "schedule.present takes cron, or seconds, minutes, hours and days, but not both", "remove one", written("cron"), hasInterval),
			exclusive(written, "when", "cron"),
			shaped("job_args", list, 0).recent(), shaped("job_kwargs", mapping, 0).recent(),
			refused("splay", "a splay that is a mapping needs start and end", "add both, or give one number", where("splay", func(v value.Value) bool {
				d, ok := v.(*value.Dict)
				return ok && !value.IsOpen(d) && (!d.Has("start") || !d.Has("end"))
			})),
			dropped("args", "schedule.present ignores args", "write job_args", truthy("args")),
			dropped("kwargs", "schedule.present ignores kwargs", "write job_kwargs", truthy("kwargs")),
		}},
	}
}

var cronSpecials = among("@reboot @yearly @annually @monthly @weekly @daily @midnight @hourly @every_minute @every_second")

func isBadSpecial(v value.Value) bool {
	// FreeBSD also takes a number of seconds.
	special, _ := v.(string)
	return !cronSpecials(v) && (len(special) < 2 || strings.TrimRight(special, "0123456789") != "@")
}

// cronField is one of the five times of a crontab entry. Salt writes it without a look.
type cronField struct {
	key         string
	least, most int
	names       string
}

var cronFields = []cronField{
	{"minute", 0, 59, ""}, {"hour", 0, 23, ""}, {"daymonth", 1, 31, ""},
	{"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"}, {"dayweek", 0, 7, "sun mon tue wed thu fri sat"},
}

func (f cronField) fault(v value.Value) string {
	if !is(text | integer)(v) {
		return "is " + kindNames[kindOf(v)] + ", which cron cannot read"
	}
	field := strings.ToLower(strings.TrimSpace(value.Str(v)))
	if field == "random" {
		return ""
	}
	for part := range strings.SplitSeq(field, ",") {
		span, stepText, hasStep := strings.Cut(part, "/")
		switch step, err := strconv.Atoi(stepText); {
		case hasStep && (err != nil || step < 1):
			return "has a step that cron cannot read"
		case step > f.most-f.least+1:
			return "has a step larger than its range; cron starts the count again each time round, so the job runs more often than the step says"
		case span == "":
			return "has an empty part"
		}
		// Salt picks a number for a:b, and some crons do for a~b.
		bounds := strings.FieldsFunc(span, func(r rune) bool { return r == '-' || r == ':' || r == '~' })
		if span != "*" && slices.ContainsFunc(bounds, f.isOutside) {
			return "is outside its range"
		}
	}
	return ""
}

func (f cronField) isOutside(bound string) bool {
	n, err := strconv.Atoi(bound)
	return !hasPrefix(bound, f.names) && (err != nil || n < f.least || n > f.most)
}
