package survey

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/saltern/saltern/internal/config"
)

var (
	masterKey = lazily(`(?m)^(?:file_roots|pillar_roots|ext_pillar|gitfs_remotes|nodegroups|jinja_env|pillar_merge_lists):`)
	// A site that manages its master with Salt has the settings in pillar.
	managedKey = lazily(`(?m)^\s+(pillar_merge_lists|pillar_source_merging_strategy|pillar_includes_override_sls): *(\w+) *$`)
	extPillar  = lazily(`(?m)^\s*ext_pillar: *\n\s*- *(\w+):`)
)

// findSettings carries over what a master's configuration in the checkout says of compiles. Its roots are the master's own, and are left out.
func (s *Survey) findSettings() {
	kept := &yaml.Node{Kind: yaml.MappingNode}
	keep := func(from string, key, value *yaml.Node) {
		for pair := range slices.Chunk(kept.Content, 2) {
			if pair[0].Value == key.Value {
				return
			}
		}
		if kept.Content = append(kept.Content, key, value); !slices.Contains(s.SettingsFrom, from) {
			s.SettingsFrom = append(s.SettingsFrom, from)
		}
	}
	names := slices.DeleteFunc(slices.Clone(s.names), func(name string) bool { return samples(name) != "" || path.Base(name) == config.DefaultName })
	for _, name := range names {
		if isConfig := path.Ext(name) == ".conf" || strings.HasPrefix(path.Base(name), "master") || path.Base(name) == "minion"; isConfig && masterKey().MatchString(s.texts[name]) {
			for pair := range slices.Chunk(config.CompileSettings(s.texts[name]), 2) {
				keep(name, pair[0], pair[1])
			}
		}
	}
	for _, name := range names {
		for _, m := range managedKey().FindAllStringSubmatch(s.texts[name], -1) {
			if path.Ext(name) == ".sls" && strings.Contains(s.texts[name], "master:") {
				keep(name, &yaml.Node{Kind: yaml.ScalarNode, Value: m[1]}, &yaml.Node{Kind: yaml.ScalarNode, Value: m[2]})
			}
		}
	}
	if kept.Content != nil {
		var text strings.Builder
		encoder := yaml.NewEncoder(&text)
		encoder.SetIndent(2)
		_ = encoder.Encode(kept) // it has been read from YAML
		s.Settings = text.String()
	}
	s.findExtPillarSigns(names)
}

func (s *Survey) findExtPillarSigns(names []string) {
	for _, name := range names {
		source := ""
		switch m, base := extPillar().FindStringSubmatch(s.texts[name]), path.Base(name); {
		case m != nil && m[1] != "git":
			source = m[1]
		case base == "tower.sls" || base == "stack.cfg":
			source = strings.TrimSuffix(base, path.Ext(base))
		case path.Base(path.Dir(name)) == "_pillar" && path.Ext(name) == ".py":
			source = strings.TrimSuffix(base, ".py")
		}
		if source != "" && !strings.Contains(s.Settings, "- "+source+":") {
			s.ExtPillarSigns = append(s.ExtPillarSigns, fmt.Sprintf("%s (see %s)", source, name))
		}
	}
}
