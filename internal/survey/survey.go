// Package survey looks at a checkout and works out the configuration that fits it.
package survey

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/config"

	"github.com/saltern/saltern/internal/textfile"
)

// Survey is what was found. Its paths are relative to the checkout, with slashes.
type Survey struct {
	States, Pillar []Root
	// Settings is the YAML that was carried over from the files named in SettingsFrom.
	Settings     string
	SettingsFrom []string
	// ExtPillarSigns lists what hints at an ext_pillar that is not in Settings.
	ExtPillarSigns []string
	// Python lists the files that only Python can run.
	Python []string
	// Mounts leads from an absolute path to "states" or "pillar".
	Mounts map[string]string
	Skip   []string
	// EmptySubmodules have not been checked out.
	EmptySubmodules []string
	// Inventory is the file of grains, if there is one.
	Inventory string
	// AbsentFormulas and AbsentFolders are left for the caller, who can compile.
	AbsentFormulas, AbsentFolders []string

	dir string
	// texts holds the files that may say something of Salt, and has every path.
	texts map[string]string
	has   map[string]bool
	names []string
}

// Root is a folder of an environment.
type Root struct{ Env, Dir string }

const (
	maxText  = 1 << 20
	maxFiles = 200_000
)

var readExtensions = []string{".sls", ".jinja", ".j2", ".py", ".conf", ".cfg", ".yaml", ".yml", ""}

// Look surveys a folder.
func Look(dir string) (*Survey, error) {
	s := &Survey{dir: dir, texts: map[string]string{}, has: map[string]bool{}, Mounts: map[string]string{}}
	if err := fs.WalkDir(os.DirFS(dir), ".", s.visit); err != nil {
		return nil, err
	}
	s.names = slices.Sorted(maps.Keys(s.texts))
	if s.findRoots(s.submodules()); s.States == nil {
		return nil, fmt.Errorf("there is no state file (*.sls) in or below %s", dir)
	}
	s.findSettings()
	s.findPython()
	s.findMounts()
	for _, name := range []string{"inventory.json", "inventory.yaml", "grains.json"} {
		if s.Inventory == "" && s.has[name] {
			s.Inventory = name
		}
	}
	return s, nil
}

func (s *Survey) visit(name string, entry fs.DirEntry, err error) error {
	switch base := path.Base(name); {
	case err != nil:
		return err
	case len(s.has) > maxFiles:
		return fmt.Errorf("%s holds more than the limit of %d files; run this within the checkout", s.dir, maxFiles)
	case entry.IsDir() && name != "." && (base[0] == '.' || base == "node_modules" || base == "site-packages"):
		return fs.SkipDir
	}
	if s.has[name] = true; entry.Type().IsRegular() && slices.Contains(readExtensions, path.Ext(name)) {
		// One that is too large, or no text, says nothing.
		text, _ := textfile.Read(filepath.Join(s.dir, name), maxText)
		s.texts[name] = strings.ReplaceAll(text, "\r\n", "\n")
	}
	return nil
}

func (s *Survey) submodules() (dirs []string) {
	text, _ := textfile.Read(filepath.Join(s.dir, ".gitmodules"), maxText) // most checkouts have none
	modules := config.NewModules()
	if modules.Unmarshal([]byte(text)) != nil {
		return nil
	}
	for _, m := range modules.Submodules {
		dir := path.Clean(m.Path)
		if entries, _ := os.ReadDir(filepath.Join(s.dir, dir)); len(entries) == 0 {
			s.EmptySubmodules = append(s.EmptySubmodules, dir)
		}
		dirs = append(dirs, dir)
	}
	slices.Sort(s.EmptySubmodules)
	return slices.Sorted(slices.Values(dirs))
}

// within returns a path as seen from a folder that holds it.
func within(dir, name string) (rest string, ok bool) {
	if dir == "." {
		return name, true
	}
	return strings.CutPrefix(name, dir+"/")
}

// inRoots returns a file's path within the deepest root that holds it.
func inRoots(roots []Root, name string) (rest string, ok bool) {
	for _, root := range roots {
		if own, holds := within(root.Dir, name); holds && (!ok || len(own) < len(rest)) {
			rest, ok = own, true
		}
	}
	return rest, ok
}

var pythonShebang = lazily(`^#!\s*(?:jinja\s*\|\s*)?(?:py|pyobjects|pydsl|mako|stateconf)\b`)

func (s *Survey) findPython() {
	for _, name := range s.names {
		rest, ok := inRoots(slices.Concat(s.States, s.Pillar), name)
		folder, _, _ := strings.Cut(rest, "/")
		isModule := path.Ext(name) == ".py" && slices.Contains([]string{"_modules", "_states", "_pillar", "_runners", "_renderers"}, folder)
		if ok && (isModule || (path.Ext(name) == ".sls" && pythonShebang().MatchString(s.texts[name]))) {
			s.Python = append(s.Python, name)
		}
	}
}

var (
	absolutePath = lazily(`(?:^|[\s'"])(/(?:srv|opt|etc|usr|var|home)/[\w./-]+)`)
	readsFile    = lazily(`slsutil\.renderer|import_(?:yaml|json|text)`)
)

// findMounts looks for the absolute paths by which templates and Python name the roots.
func (s *Survey) findMounts() {
	texts := []string{s.Settings}
	for _, name := range s.names {
		if _, isPillar := inRoots(s.Pillar, name); readsFile().MatchString(s.texts[name]) || (slices.Contains(s.Python, name) && (isPillar || strings.Contains(s.texts[name], "open("))) {
			texts = append(texts, s.texts[name])
		}
	}
	for _, match := range absolutePath().FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
		if !s.mount(match[1], s.Pillar, "pillar") {
			s.mount(match[1], s.States, "states")
		}
	}
}

// mount takes a path for one within a root if it has a folder of the root's name, and what follows is in the root.
func (s *Survey) mount(absolute string, roots []Root, kind string) bool {
	parts := strings.Split(path.Clean(absolute), "/")
	for i := 2; i < len(parts); i++ {
		for _, root := range roots {
			prefix := strings.Join(parts[:i+1], "/")
			isNamed := parts[i] == path.Base(root.Dir) || prefix == map[string]string{"states": "/srv/salt", "pillar": "/srv/pillar"}[kind]
			if isNamed && ((i+1 < len(parts) && s.has[path.Join(root.Dir, parts[i+1])]) || (i+1 == len(parts) && parts[1] == "srv")) {
				s.Mounts[prefix] = kind
				return true
			}
		}
	}
	return false
}

// lazily compiles an expression at its first use, so that other commands do not pay for it at their start.
func lazily(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
