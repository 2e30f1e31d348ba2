// Package settings reads the keys of Salt's configuration that bear on a compile.
package settings

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/internal/yaml"
)

// The names and default values of Salt 3006's minion options, and of those that config.get adds.
var (
	//go:embed minion-defaults.json
	minionDefaults string
	//go:embed module-defaults.json
	moduleDefaults string
)

// ModuleDefaults is the last place where config.get looks. It is frozen.
var ModuleDefaults = sync.OnceValue(func() *value.Dict { return value.ParseJSON(moduleDefaults, false).(*value.Dict) })

// Settings is immutable.
type Settings struct {
	// Opts is what templates see as opts, less the minion's own id, grains and pillar.
	Opts *value.Dict
	Sum  value.Sum

	Saltenv, Pillarenv string
	Renderer           string
	Jinja, JinjaSLS    jinja.Syntax
	AllowUndefined     bool
	// ViaMaster says that the configuration asks for file_client: remote, as minions with a master have it.
	ViaMaster bool

	StateTop, TopSaltenv    string
	TopStrategy, DefaultTop string
	EnvOrder                []string
	Nodegroups              *value.Dict
	AutoOrder               bool
	DisabledRequisites      []string

	PillarStrategy                   string
	MergeLists, IncludesOverride     bool
	RaiseOnMissing, ExtPillarFirst   bool
	PillarenvFromSaltenv, PillarOpts bool
	// DecryptPillar lists the paths of decrypt_pillar.
	DecryptPillar [][]string
	// ForeignPillar lists the ext_pillar sources other than git.
	ForeignPillar []ExtPillar

	Site Site
}

// ExtPillar is one source of ext_pillar, with its settings.
type ExtPillar struct {
	Name   string
	Config value.Value
}

// Parse reads a master's or minion's configuration. A saltenv other than "" pins the highstate to it.
func Parse(text, saltenv string) (s *Settings, err error) {
	if raised := value.Catch(func() { s = parse(text, saltenv) }); raised != nil {
		return nil, fmt.Errorf("in Salt's settings, %w", raised)
	}
	return s, nil
}

func parse(text, saltenv string) *Settings {
	opts := value.ParseJSON(minionDefaults, false).(*value.Dict)
	opts.Set("file_client", "local")
	if given := yaml.Load(text, yaml.Filter).Value; given != nil {
		opts.Update(value.Mapping(given))
	}
	opts.Delete("saltern")
	if legacy := opts.At("environment"); opts.At("saltenv") == nil && legacy != nil {
		opts.Set("saltenv", legacy)
	}
	if saltenv != "" {
		opts.Set("saltenv", saltenv)
	}
	viaMaster := opts.At("file_client") == "remote"
	opts.Update(value.DictOf("file_client", "local", "pillar", nil, "__cli", "salt-call", "__role", "minion",
		"master_type", "disable", "fileserver_list_cache_time", 3600))
	for _, unset := range value.DictOf("nodegroups", value.NewDict(0), "jinja_env", value.NewDict(0), "jinja_sls_env", value.NewDict(0),
		"jinja_lstrip_blocks", false, "jinja_trim_blocks", false).Entries() {
		if v, _ := opts.Get(unset.Key); v == nil {
			opts.Set(unset.Key, unset.Val)
		}
	}
	r := reader{opts}
	top := strings.TrimPrefix(strings.TrimPrefix(r.text("state_top"), "salt://"), "/")
	opts.Set("state_top", "salt://"+top)
	return &Settings{
		Opts: opts, Sum: value.Fingerprint(opts),
		Saltenv: r.text("saltenv"), Pillarenv: r.text("pillarenv"), Renderer: r.text("renderer"),
		Jinja: r.syntax("jinja_env"), JinjaSLS: r.syntax("jinja_sls_env"), AllowUndefined: r.flag("allow_undefined"),
		ViaMaster: viaMaster,
		StateTop:  tree.Clean(top), TopSaltenv: r.text("state_top_saltenv"), DefaultTop: r.text("default_top"),
		TopStrategy: r.choice("top_file_merging_strategy", "merge", "same", "merge_all"),
		EnvOrder:    r.list("env_order"), Nodegroups: r.mapping("nodegroups"), AutoOrder: r.flag("state_auto_order"),
		DisabledRequisites: r.list("disabled_requisites"),
		PillarStrategy:     r.choice("pillar_source_merging_strategy", "smart", "recurse", "aggregate", "overwrite", "list", "none"),
		MergeLists:         r.flag("pillar_merge_lists"), IncludesOverride: r.flag("pillar_includes_override_sls"),
		RaiseOnMissing: r.flag("pillar_raise_on_missing"), ExtPillarFirst: r.flag("ext_pillar_first"),
		PillarenvFromSaltenv: r.flag("pillarenv_from_saltenv"), PillarOpts: r.flag("pillar_opts"),
		DecryptPillar: r.decryptPillar(), ForeignPillar: r.foreignPillar(),
	}
}

type reader struct{ opts *value.Dict }

func invalid(key, wanted string) *value.Error {
	return value.Errorf(value.ValueError, "%s must be %s", key, wanted)
}

func (r reader) flag(key string) bool { return value.Truth(r.opts.At(key)) }

func (r reader) text(key string) string {
	v := r.opts.At(key)
	if !value.IsScalar(v) {
		panic(invalid(key, "a single value"))
	}
	if v == nil {
		return ""
	}
	return value.Str(v)
}

func (r reader) choice(key string, options ...string) string {
	if !slices.Contains(options, r.text(key)) {
		panic(invalid(key, "one of "+strings.Join(options, ", ")))
	}
	return r.text(key)
}

func (r reader) list(key string) (texts []string) {
	list, ok := r.opts.At(key).(*value.List)
	if !ok && r.flag(key) {
		return []string{r.text(key)}
	}
	for i := 0; ok && i < len(list.Items); i++ {
		texts = append(texts, value.Str(list.Items[i]))
	}
	return texts
}

func (r reader) mapping(key string) *value.Dict {
	d, ok := r.opts.At(key).(*value.Dict)
	if !ok {
		panic(invalid(key, "a mapping"))
	}
	return d
}

func (r reader) decryptPillar() (paths [][]string) {
	if !r.flag("decrypt_pillar") {
		return nil
	}
	for _, entry := range value.Items(r.opts.At("decrypt_pillar")) {
		if d, ok := entry.(*value.Dict); ok && d.Len() > 0 {
			entry = d.Entries()[0].Key
		}
		paths = append(paths, strings.Split(value.Str(entry), cmp.Or(r.text("decrypt_pillar_delimiter"), ":")))
	}
	return paths
}

func (r reader) foreignPillar() (foreign []ExtPillar) {
	sources, ok := r.opts.At("ext_pillar").(*value.List)
	if !ok && r.flag("ext_pillar") {
		panic(invalid("ext_pillar", "a list"))
	}
	for i := 0; ok && i < len(sources.Items); i++ {
		source, isMapping := sources.Items[i].(*value.Dict)
		if !isMapping {
			panic(invalid("each entry of ext_pillar", "a mapping, such as `- vault: path=secret/salt`"))
		}
		for _, name := range source.StringKeys() {
			if name != "git" && !slices.Contains(r.list("exclude_ext_pillar"), name) {
				foreign = append(foreign, ExtPillar{name, source.At(name)})
			}
		}
	}
	return foreign
}

func (r reader) syntax(key string) jinja.Syntax {
	syntax := WithOptions(jinja.DefaultSyntax(), r.mapping(key))
	syntax.TrimBlocks = syntax.TrimBlocks || r.flag("jinja_trim_blocks")
	syntax.LstripBlocks = syntax.LstripBlocks || r.flag("jinja_lstrip_blocks")
	return syntax
}

// WithOptions applies a jinja_env mapping. Like Salt, it passes over unknown keys.
func WithOptions(s jinja.Syntax, options *value.Dict) jinja.Syntax {
	texts := map[string]*string{
		"block_start_string": &s.BlockStart, "block_end_string": &s.BlockEnd,
		"variable_start_string": &s.PrintStart, "variable_end_string": &s.PrintEnd,
		"comment_start_string": &s.CommentStart, "comment_end_string": &s.CommentEnd,
		"line_statement_prefix": &s.LineStatement, "line_comment_prefix": &s.LineComment, "newline_sequence": &s.Newline,
	}
	flags := map[string]*bool{"trim_blocks": &s.TrimBlocks, "lstrip_blocks": &s.LstripBlocks, "keep_trailing_newline": &s.KeepTrailingNewline}
	for _, e := range options.Entries() {
		key := strings.ToLower(value.Str(e.Key))
		if flag := flags[key]; flag != nil {
			*flag = value.Truth(e.Val)
		} else if text := texts[key]; text != nil {
			if *text, _ = e.Val.(string); *text == "" && !strings.HasPrefix(key, "line_") {
				panic(invalid("the Jinja option "+key, "a text that is not empty"))
			}
		}
	}
	return s
}
