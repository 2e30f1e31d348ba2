package validate

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/argrule"
	"github.com/saltern/saltern/compiler/internal/data"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/syntax"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/spell"
)

// use is a state's need for a file: the first of the candidates that exists.
type use struct {
	candidates []candidate
	at         source.Loc
	pos        source.Pos
	// elsewhere says that a candidate lies outside the tree, so the file may exist after all.
	elsewhere bool
	// unknown says that a candidate is not known, and may be the one that is used.
	unknown bool
	// deployed says that the file is the state's content, and may be a template.
	deployed, isDir bool
}

type candidate struct{ url, path, env string }

// fileArguments are the arguments that take a salt:// URL.
var fileArguments = strings.Fields("source sources source_hash key_url gpgkey requirements identity")

// nameIsSource lists the functions whose name is their source, unless they are given one.
var nameIsSource = []string{"cmd.script", "cmd.wait_script", "cron.file"}

func (u *use) add(entry value.Value) {
	if d, ok := entry.(*value.Dict); ok && d.Len() == 1 {
		entry = d.Entries()[0].Key
	}
	url, _ := value.Pattern(entry)
	if path, env, ok := tree.ParseURL(url); ok && !value.IsPattern(env) {
		u.candidates = append(u.candidates, candidate{url, path, env})
	} else {
		u.elsewhere, u.unknown = true, u.unknown || value.IsPattern(url)
	}
}

func (k *checked) findUses(c *highstate.Chunk) {
	for i := range c.Args {
		arg := &c.Args[i]
		if !slices.Contains(fileArguments, arg.Key) || (!k.signature.takes(arg.Key) && c.State != "pkgrepo") {
			continue
		}
		entries := []value.Value{arg.Val}
		list, isList := arg.Val.(*value.List)
		if isList {
			entries = list.Items
		}
		blank := use{at: arg.At, deployed: strings.HasPrefix(arg.Key, "source") && arg.Key != "source_hash", isDir: c.State == "file" && c.Function == "recurse"}
		u := blank
		for j, entry := range entries {
			// Of a source's entries one will do. Any other list needs them all.
			if isList && arg.Key != "source" {
				k.keep(u)
				u = blank
				u.at = arg.At.At(list.Mark(j).Val)
				if d, ok := entry.(*value.Dict); ok && d.Len() == 1 && c.State == "pkg" {
					entry = d.Entries()[0].Val
				}
			}
			u.add(entry)
			k.checkScheme(arg, entry)
		}
		k.keep(u)
	}
}

func (k *checked) keep(u use) {
	if u.candidates != nil {
		u.pos = u.at.Pos()
		k.uses = append(k.uses, u)
	}
}

func (k *checked) checkScheme(arg *highstate.Arg, entry value.Value) {
	url, _ := entry.(string)
	if _, rest, _ := strings.Cut(url, ":"); arg.Key == "source" && argrule.NearlySalt(url) {
		k.add(diag.InvalidArgument, arg, "the source %s is no salt:// URL", value.Repr(url)).WithHint("write salt://" + strings.TrimLeft(rest, "/"))
	}
}

func saltenvOf(c *highstate.Chunk) string {
	if arg := given(c, "saltenv"); arg != nil {
		return value.Str(arg.Val)
	}
	// Salt still takes the argument's old name.
	if env := textOf(c, "env"); env != "" && c.State == "file" {
		return env
	}
	return c.Env
}

func (v *Validator) checkUses(c *highstate.Chunk, known *checked) {
	if isUnknown(c, "saltenv") {
		return
	}
	for i := range known.uses {
		v.resolve(c, known, &known.uses[i])
	}
	if name, _ := c.Name.(string); strings.HasPrefix(name, "salt://") && given(c, "source") == nil && !isUnknown(c, "source") && slices.Contains(nameIsSource, c.State+"."+c.Function) {
		u := use{at: c.NameAt, pos: c.NameAt.Pos(), deployed: true}
		// What follows a script's URL is its arguments.
		u.add(strings.Fields(name)[0])
		v.resolve(c, known, &u)
	}
	if known.readsData {
		v.checkData(c, known, "contents_pillar", memo.FunctionPillar)
		v.checkData(c, known, "dataset_pillar", memo.FunctionPillar)
		v.checkData(c, known, "contents_grains", memo.FunctionGrains)
	} else if known.needsPath && c.Function == "managed" {
		if arg := given(c, "contents"); arg != nil {
			v.renderInline(c, known, arg, arg.Val)
		}
	}
}

func (v *Validator) resolve(c *highstate.Chunk, known *checked, u *use) {
	door, usual, unknown := v.job.Door(), saltenvOf(c), u.unknown
	for _, option := range u.candidates {
		env := tree.Env{Name: option.env}
		if option.env == "" {
			env.Name = usual
		}
		if f := v.job.External(env, option.path, u.pos); f != nil && door.File(env, option.path) == nil && (!u.isDir || !door.Below(env, folder(option.path)).HasDir(option.path)) {
			v.report(c, f)
			return
		}
		if v.job.Unsure && value.IsPattern(option.path) {
			unknown = v.noteFitting(c, u, env, option.path) || unknown
			continue
		}
		if unknown {
			// An earlier candidate may be used in this one's place.
			c = c.Possibly(u.at)
		}
		if u.isDir {
			if files := door.Below(env, folder(option.path)); files.HasDir(option.path) {
				v.recurse(c, known, env, option.path, files)
				return
			}
		} else if file := door.File(env, option.path); file != nil {
			v.checkLFSPointer(c, u, file)
			if v.Sources = append(v.Sources, Source{env.Name, file}); u.deployed {
				v.deploy(c, known, u, env, file, value.Str(c.Name), option.url)
			}
			return
		}
	}
	if !u.elsewhere && !unknown && !v.isOptionalOwnFile(u) {
		v.report(c, v.missing(u, usual))
	}
}

// isOptionalOwnFile reports whether a source is named after the minion, and needed for some answers only.
// Such a file exists for just the minions that take the branch.
func (v *Validator) isOptionalOwnFile(u *use) bool {
	if !v.job.Unsure || v.Blind || u.at.Pos().Branch == 0 {
		return false
	}
	host, _, _ := strings.Cut(v.job.Door().ID(), ".")
	_, _, typed := u.at.Pos().Place()
	return !strings.Contains(typed, host) && slices.ContainsFunc(u.candidates, func(c candidate) bool { return strings.Contains(c.path, host) })
}

// A source that fits more files than this says too little about any of them.
const maxFitting = 20

// noteFitting reports whether a source with unknown parts may name something, and notes the files that it may name as unchecked.
func (v *Validator) noteFitting(c *highstate.Chunk, u *use, env tree.Env, pattern string) bool {
	start, _, _ := strings.Cut(pattern, value.Placeholder)
	dir := start[:strings.LastIndexByte(start, '/')+1]
	files := v.job.Door().Below(env, dir)
	// An unknown may be empty or hold slashes, and the path is then cleaned to something else.
	for _, around := range []string{"/" + value.Placeholder + "/", "/" + value.Placeholder, value.Placeholder + "/"} {
		pattern = strings.ReplaceAll(pattern, around, value.Placeholder)
	}
	if u.isDir {
		return slices.ContainsFunc(files.Dirs, func(dir string) bool { return value.MayEqual(pattern, dir) })
	}
	var fitting []*tree.File
	for _, file := range files.Under(dir) {
		if value.MayEqual(pattern, file.Path) {
			if fitting = append(fitting, file); len(fitting) > maxFitting {
				return true
			}
		}
	}
	for _, file := range fitting {
		v.job.Findings.Add(nil, finding.NewGap(source.Pos{File: &source.File{Name: file.Name}}, "not checked, since it is not known whether it is the source of '%s'", c.ID))
	}
	return fitting != nil
}

func folder(path string) string {
	if path == "." {
		return ""
	}
	return path + "/"
}

func (v *Validator) missing(u *use, usual string) *finding.Finding {
	// The last of a list is the default, and the same for every minion.
	last := u.candidates[len(u.candidates)-1]
	env, what := tree.Env{Name: last.env}, "file"
	if last.env == "" {
		env.Name = usual
	}
	if !v.job.HasEnv(env) {
		f := render.MissingEnv(env, u.at.Pos())
		f.Fatal = false
		return f
	}
	if u.isDir {
		what = "folder"
	}
	f := finding.New(diag.SourceMissing, u.at.Pos(), "there is no %s salt://%s in the saltenv %s", what, last.path, env.Name).Lacking(env, last.path)
	if len(u.candidates) > 1 {
		f.Message += ", nor any other of the sources listed"
	}
	if f.Advice = (finding.Advice{Kind: finding.ForSourceFile, Env: env, Name: last.path}); u.isDir {
		f.Advice.Kind = finding.ForSourceFolder
	}
	return f
}

func (v *Validator) recurse(c *highstate.Chunk, known *checked, env tree.Env, dir string, files *tree.Tree) {
	for _, file := range files.Under(folder(dir)) {
		relative := file.Path[len(folder(dir)):]
		if !isSelected(c, relative) {
			continue
		}
		v.Sources = append(v.Sources, Source{env.Name, v.job.Door().File(env, file.Path)})
		v.checkLFSPointer(c, &known.uses[0], file)
		if v.job.KeepTexts || given(c, "template") != nil || syntax.Of(relative) != 0 {
			v.deploy(c, known, &known.uses[0], env, file, strings.TrimSuffix(value.Str(c.Name), "/")+"/"+relative, "salt://"+file.Path+"?saltenv="+env.Name)
		}
	}
}

func (v *Validator) checkData(c *highstate.Chunk, known *checked, key string, view memo.View) {
	arg, delimiter := given(c, key), ":"
	if arg == nil || (arg.Val == "" && c.Function != "managed") || !known.signature.takes(key) || argrule.IsSlot(arg.Val) || v.Blind || isUnknown(c, "contents_delimiter") {
		return
	}
	if other := given(c, "contents_delimiter"); other != nil && value.Truth(other.Val) {
		delimiter = value.Str(other.Val)
	}
	var parts []value.Value
	for _, path := range texts(arg.Val) {
		found, ok := data.Traverse(v.job.Door().Current(view), path, delimiter)
		if ok {
			parts = append(parts, found)
			continue
		}
		v.report(c, finding.New(diag.PillarKeyMissing, arg.At.Pos(), "%s names '%s', which is not in the minion's %s", key, path, view).
			WithHint(v.adviseKey(view, path, delimiter)))
	}
	if len(parts) > 0 && len(parts) == len(texts(arg.Val)) {
		v.deployData(c, known, arg, parts)
	}
}

// adviseKey looks for a likely spelling at the level where a path ends.
func (v *Validator) adviseKey(view memo.View, path, delimiter string) string {
	level, keys := v.job.Door().Current(view), strings.Split(path, delimiter)
	for _, key := range keys {
		next, ok := level.GetString(key)
		if !ok {
			if meant := spell.Nearest(key, level.StringKeys()); meant != "" {
				return "did you mean '" + meant + "' for '" + key + "'?"
			}
			break
		}
		if level, ok = next.(*value.Dict); !ok {
			break
		}
	}
	if strings.Contains(path, ".") && len(keys) == 1 {
		return "the keys of a path are separated by colons"
	}
	return "set it for this minion, or give the minion the file that does"
}
