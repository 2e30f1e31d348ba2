package survey

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

var (
	samplesFolder = lazily(`(?i)^[_.]?(?:t|tests?|testing|specs?|examples?|samples?|docs?|fixtures|resources|skeleton|pillars?[._-](?:examples?|samples?))$`)
	pillarFolder  = lazily(`(?i)(?:^|[/_.-])pillars?(?:$|[/_.-])`)
	topSection    = lazily(`(?m)^['"]?([\w.-]+)['"]?:`)
	// reference finds the first part of a salt:// path, of an import, and of an entry of an include.
	reference = lazily(`(?m)salt://([\w-]+)/|(?:from|import\w*)\s+['"]([\w-]+)/|^\s{0,4}- ([\w-]+)(?:\.[\w.-]+)?$`)
)

// samples returns the folder of tests or examples that a path lies in, or "".
func samples(name string) string {
	parts := strings.Split(path.Dir(name), "/")
	if i := slices.IndexFunc(parts, samplesFolder().MatchString); i >= 0 {
		return strings.Join(parts[:i+1], "/")
	}
	return ""
}

func byDepth(a, b string) int {
	return cmp.Or(strings.Count(a, "/")-strings.Count(b, "/"), strings.Compare(a, b))
}

func (s *Survey) findRoots(submodules []string) {
	files := slices.DeleteFunc(slices.Clone(s.names), func(name string) bool { return path.Ext(name) != ".sls" })
	served := slices.DeleteFunc(slices.Clone(files), func(name string) bool { return samples(name) != "" })
	if len(served) == 0 {
		served = files
	}
	slices.SortFunc(served, byDepth)
	isFormula := func(dir string) bool {
		return dir != "." && !s.has[dir+"/init.sls"] && (s.has[dir+"/FORMULA"] || strings.HasSuffix(dir, "-formula") || slices.Contains(submodules, dir))
	}
	s.rootsWithTop(served, isFormula)
	for _, name := range served {
		formula := path.Dir(name)
		for formula != "." && !isFormula(formula) {
			formula = path.Dir(formula)
		}
		rest, isCovered := inRoots(slices.Concat(s.States, s.Pillar), name)
		switch own, _ := within(formula, name); {
		case formula != "." && strings.Contains(own, "/") && (!isCovered || len(rest) > len(own)) && !pillarFolder().MatchString(own):
			s.States = append(s.States, Root{"base", s.rootOf(name, formula)})
		case isCovered || formula != ".":
		case pillarFolder().MatchString(path.Dir(name)):
			dir := path.Dir(name)
			for pillarFolder().MatchString(path.Dir(dir)) {
				dir = path.Dir(dir)
			}
			s.Pillar = append(s.Pillar, Root{"base", dir})
		default:
			s.States = append(s.States, Root{"base", s.rootOf(name, ".")})
		}
	}
	for _, dir := range s.EmptySubmodules {
		if strings.Contains(dir, "formula") {
			s.States = append(s.States, Root{"base", dir})
		}
	}
	s.findSkipped(files, served)
}

// rootsWithTop takes each top file's folder for a root. One that is named after a section of a top file is that environment's.
func (s *Survey) rootsWithTop(files []string, isFormula func(string) bool) {
	for _, name := range files {
		roots, dir := &s.States, path.Dir(name)
		if path.Base(name) != "top.sls" || (isFormula(dir) && s.States != nil) {
			continue
		}
		if pillarFolder().MatchString(dir) {
			roots = &s.Pillar
		}
		own := Root{"base", dir}
		var others []Root
		for _, section := range topSection().FindAllStringSubmatch(s.texts[name], -1) {
			if beside := path.Join(path.Dir(dir), section[1]); beside == dir {
				own.Env = section[1]
			} else if dir != "." && section[1] != "base" && s.has[beside] && !s.has[beside+"/top.sls"] {
				others = append(others, Root{section[1], beside})
			}
		}
		if _, isInside := inRoots(*roots, name); !isInside {
			*roots = append(append(*roots, own), others...)
		}
	}
}

// rootOf finds the root of a file without a top file: the folder above it, but not above limit, in which its neighbours' references lead somewhere.
func (s *Survey) rootOf(name, limit string) string {
	guess := path.Dir(name)
	if guess != limit && s.has[guess+"/init.sls"] {
		guess = path.Dir(guess)
	}
	votes := map[string]int{}
	for _, other := range s.names {
		if _, isNear := within(guess, other); !isNear || path.Ext(other) != ".sls" {
			continue
		}
		for _, m := range reference().FindAllStringSubmatch(s.texts[other], -1) {
			for dir, first := path.Dir(name), m[1]+m[2]+m[3]; ; dir = path.Dir(dir) {
				if s.has[path.Join(dir, first)] || s.has[path.Join(dir, first+".sls")] {
					votes[dir]++
				}
				if dir == limit {
					break
				}
			}
		}
	}
	if len(votes) == 0 && limit != "." {
		return limit
	} else if len(votes) == 0 {
		return guess
	}
	return slices.MaxFunc(slices.SortedFunc(maps.Keys(votes), byDepth), func(a, b string) int { return votes[a] - votes[b] })
}

// findSkipped lists the samples that lie within a root.
func (s *Survey) findSkipped(files, served []string) {
	for _, name := range files {
		rest, isServed := inRoots(s.States, name)
		skipped := samples(name)
		if strings.HasPrefix(path.Base(name), "pillar.") && !strings.Contains(rest, "/") {
			skipped = name
		} else if len(served) == len(files) {
			continue
		}
		if isServed && skipped != "" && !slices.Contains(s.Skip, skipped) {
			s.Skip = append(s.Skip, skipped)
		}
	}
}

// minForGlob is how many roots side by side are written as one glob.
const minForGlob = 3

// globbed returns an environment's folders, with a glob for those that are all that their parent holds.
func (s *Survey) globbed(roots []Root, env string) (dirs []string) {
	children := map[string]int{}
	for name := range s.has {
		if _, isFile := s.texts[name]; !isFile && path.Ext(name) != ".md" {
			children[path.Dir(name)]++
		}
	}
	count := map[string]int{}
	for _, root := range roots {
		if root.Env == env {
			count[path.Dir(root.Dir)]++
		}
	}
	for _, root := range roots {
		dir, parent := root.Dir, path.Dir(root.Dir)
		if count[parent] >= minForGlob && count[parent] == children[parent] {
			dir = parent + "/*"
		}
		if root.Env == env && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
