package render

import (
	"context"
	"errors"
	"fmt"

	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
)

// Python runs one job, and puts the job's questions to answer. All three are JSON.
type Python interface {
	Run(ctx context.Context, job []byte, answer func(question []byte) []byte) (reply []byte, err error)
}

// PythonStopped is the error of a job that had to be stopped. It says what the code did.
type PythonStopped string

func (s PythonStopped) Error() string { return string(s) }

// pythonError is the Kind of an exception in the site's Python. Its Cause may be a pythonLine.
const pythonError value.Kind = "PythonError"

type pythonLine source.Pos

// reply is the end of a job. It is frozen. If it has no value and no reason, Python has no such function.
type reply struct {
	value    Value
	answered bool
	// why says what the code did that keeps its result unknown.
	why string
	// failure is the exception that it raised, if any, at a line of a file.
	failure, file string
	line          int
}

// step is what a job does next, given the answers so far: it asks or it ends. The same answers
// lead to the same step, so a job that has been run once needs no worker again, for any minion or release.
type step struct {
	question *value.Dict
	reply    reply
}

// pythonJob is one job, with the render that it works for.
type pythonJob struct {
	*host
	// noMinion says that the result serves every minion, so it must not read one's data.
	noMinion bool
	// standsIn says that it has asked for something whose assumed answer is a stand-in.
	standsIn bool
	// given holds the files that the job was given, by their names.
	given map[string]*tree.File
}

func (h *host) newPythonJob() *pythonJob { return &pythonJob{host: h, given: map[string]*tree.File{}} }

// maxQuestions bounds what one job may ask.
const maxQuestions = 100_000

var errTooManyQuestions = value.Errorf(value.LimitError, "too many questions")

func (j *pythonJob) run(do string, args ...Value) reply {
	known, ok := value.KnownPart(value.NewList(args))
	var text []byte
	if !ok || value.Catch(func() {
		text = value.Tagged.Append(nil, value.DictOf("do", do, "args", known, "folder", j.settings.Site.Dir))
	}) != nil {
		return reply{why: "is given something that is not known, or is no data"}
	}
	steps := &j.Cache.steps
	first := value.SumBytes(text)
	after := func(key value.Sum, question, answer *value.Dict) value.Sum {
		return key.Then(value.Fingerprint(question)).Then(value.Fingerprint(answer))
	}
	for key := first; ; {
		next, ok := steps.Find(key)
		if !ok {
			break
		} else if next.question == nil {
			return next.reply
		}
		key = after(key, next.question, j.answerPython(next.question))
	}
	key, asked := first, 0
	var said []byte
	var err error
	raised := value.Catch(func() {
		said, err = j.Python.Run(j.context, text, func(line []byte) []byte {
			if asked++; asked > maxQuestions {
				panic(errTooManyQuestions)
			}
			question := readMessage(line)
			j.Cache.Spend(200 + parsedGrowth*len(line))
			steps.Put(key, &step{question: question})
			answer := j.answerPython(question)
			key = after(key, question, answer)
			return value.Tagged.Append(nil, answer)
		})
	})
	var end reply
	switch stopped, isStopped := errors.AsType[PythonStopped](err); {
	case raised == errTooManyQuestions:
		end.why = fmt.Sprintf("reads more than %d things", maxQuestions)
	case raised != nil:
		panic(raised)
	case isStopped:
		end.why = string(stopped)
	case err != nil:
		panic(tree.Fault{Err: err})
	default:
		end = readReply(readMessage(said))
	}
	j.Cache.Spend(200 + parsedGrowth*len(said))
	steps.Put(key, &step{reply: end})
	return end
}

// readMessage reads a line from a worker, which runs code that may be anyone's.
func readMessage(line []byte) (message *value.Dict) {
	if raised := value.Catch(func() { message = value.Mapping(value.Untag(value.ParseJSON(string(line), false))) }); raised != nil {
		return value.DictOf("unknown", "gives something that cannot be read: "+raised.Message)
	}
	return message
}

func readReply(message *value.Dict) (r reply) {
	r.value, r.answered = message.GetString("value")
	r.why, _ = message.At("unknown").(string)
	r.failure, _ = message.At("error").(string)
	r.file, _ = message.At("file").(string)
	r.line, _ = value.AsInt(message.At("line"))
	return r
}

// place is where a reply's exception was raised, if that is in a file of the tree.
func (j *pythonJob) place(r reply) (at source.Pos, ok bool) {
	file := j.given[r.file]
	if file == nil {
		return at, false
	}
	at = file.Start()
	for i, line := 0, 1; i < len(at.File.Text) && line < r.line; i++ {
		if at.File.Text[i] == '\n' {
			line, at.Offset = line+1, int32(i+1)
		}
	}
	return at, true
}

// raise turns a reply's exception into the render's.
func (j *pythonJob) raise(r reply, what string) {
	if r.failure == "" {
		return
	}
	e := value.Errorf(pythonError, "%s fails with %s", what, r.failure)
	if at, ok := j.place(r); ok {
		e.Cause = pythonLine(at)
	}
	panic(e)
}
