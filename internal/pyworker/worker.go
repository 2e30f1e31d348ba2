package pyworker

import (
	"bufio"
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/saltmodules"
)

//go:embed python/start.py python/saltern_worker/*.py
var sources embed.FS

func source(name string) string {
	text, _ := sources.ReadFile("python/" + name + ".py") // it is embedded
	return string(text)
}

// modules lists the worker's, each after those that it imports.
func modules() [][2]string {
	all := [][2]string{{"saltern_lib", ""}, {"saltern_lib.tagged", saltmodules.Tagged}, {"saltern_worker", ""}}
	for name := range strings.FieldsSeq("server data guard files loader jobs sandbox main") {
		all = append(all, [2]string{"saltern_worker." + name, source("saltern_worker/" + name)})
	}
	return all
}

// maxLine bounds what a worker may send at once.
const maxLine = 64 << 20

// worker is one process. It runs one job at a time.
type worker struct {
	process *exec.Cmd
	in      io.Writer
	out     *bufio.Scanner
}

func (p *Pool) start(ctx context.Context) (w *worker, err error) {
	readable := p.python.readable()
	w = &worker{process: p.sandbox.command(readable, p.python.Executable, "-S", "-B", "-c", source("start"))}
	var complaint bytes.Buffer
	// Sets and dicts of the site's code then have the same order each time.
	w.process.Env, w.process.Dir, w.process.Stderr = []string{"PYTHONHASHSEED=0", "PYTHONUTF8=1"}, "/", &complaint
	w.process.WaitDelay = time.Second
	if w.in, err = w.process.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := w.process.StdoutPipe()
	if err == nil {
		err = w.process.Start()
	}
	if err != nil {
		return nil, err
	}
	w.out = bufio.NewScanner(out)
	w.out.Buffer(nil, maxLine)
	settings, _ := json.Marshal(map[string]any{"modules": modules(), "path": p.python.Path, "readable": readable, "seconds": cpuSeconds}) // plain data cannot fail
	var ready struct{ Landlock bool }
	said, err := w.run(ctx, settings, func([]byte) []byte { return nil })
	if err == nil && (json.Unmarshal(said, &ready) != nil || (p.sandbox.needsLandlock && !ready.Landlock)) {
		err = errors.New("the kernel has no Landlock")
	}
	if err != nil {
		w.stop()
		// It is not the job's fault, so it must not be remembered as its result.
		return nil, fmt.Errorf("no worker starts: %s %.500s", err.Error(), complaint.String())
	}
	return w, nil
}

func (w *worker) run(ctx context.Context, job []byte, answer func([]byte) []byte) ([]byte, error) {
	limited, cancel := context.WithTimeout(ctx, maxWaitTime)
	defer cancel()
	keep := context.AfterFunc(limited, func() { _ = w.process.Process.Kill() }) // it may have ended already
	for line := job; ; line = answer(w.out.Bytes()) {
		if _, err := w.in.Write(append(line, '\n')); err != nil || !w.out.Scan() {
			break
		}
		if !bytes.HasPrefix(w.out.Bytes(), []byte(`{"ask":`)) {
			if keep() {
				return bytes.Clone(w.out.Bytes()), nil
			}
			break
		}
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case limited.Err() != nil:
		return nil, compiler.PythonStopped(fmt.Sprintf("gives no answer within %s", maxWaitTime))
	}
	return nil, compiler.PythonStopped("ends the process that runs it")
}

func (w *worker) stop() {
	_ = w.process.Process.Kill() // it may have ended already
	_ = w.process.Wait()         // it was killed
}
