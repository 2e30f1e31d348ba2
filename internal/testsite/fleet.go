package testsite

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler"
)

// Roles are those of the generated fleet. Each has a formula of its name.
var Roles = []string{"web", "app", "db", "cache", "mail", "queue", "monitor"}

// Common are the formulas that every minion has.
var Common = []string{"ssh", "time", "logs", "users", "limits"}

// formula is written as public formulas are: defaults in YAML, a map that merges
// them with pillar, a search for the most specific source, and templates with a context.
const formula = `-- states/NAME/defaults.yaml --
NAME:
  package: NAME
  service: NAMEd
  folder: /etc/NAME
  options: {workers: 4, timeout: 30, verbose: false, listen: [127.0.0.1]}
  units: {}
-- states/NAME/systems.yaml --
Debian: {package: NAME-server}
RedHat: {folder: /opt/NAME/etc}
-- states/NAME/map.jinja --
{%- import_yaml 'NAME/defaults.yaml' as defaults %}
{%- import_yaml 'NAME/systems.yaml' as systems %}
{%- set settings = salt['grains.filter_by'](defaults, default='NAME', merge=salt['grains.filter_by'](systems) or {}) %}
{%- do salt['defaults.merge'](settings, salt['pillar.get']('NAME', {})) %}
-- states/NAME/init.sls --
include:
  - .install
  - .config
  - .service
-- states/NAME/install.sls --
{%- from 'NAME/map.jinja' import settings with context %}
NAME-package:
  pkg.installed:
    - name: {{ settings.package }}
NAME-user:
  user.present:
    - name: NAME
    - system: true
NAME-folder:
  file.directory:
    - name: {{ settings.folder }}
    - require:
      - pkg: NAME-package
-- states/NAME/config.sls --
{%- from 'NAME/map.jinja' import settings with context %}
{%- from 'sources.jinja' import sources with context %}
NAME-config:
  file.managed:
    - name: {{ settings.folder }}/NAME.conf
    - source: {{ sources('NAME', 'main.conf') }}
    - template: jinja
    - context:
        options: {{ settings.options | json }}
    - require:
      - file: NAME-folder
{%- for name, unit in settings.units | dictsort %}
NAME-unit-{{ name }}:
  file.managed:
    - name: {{ settings.folder }}/{{ name }}.unit
    - source: salt://NAME/files/unit
    - template: jinja
    - mode: '0644'
    - context: {{ unit | yaml }}
    - watch_in:
      - service: NAME-service
{%- endfor %}
-- states/NAME/service.sls --
{%- from 'NAME/map.jinja' import settings with context %}
NAME-service:
  service.running:
    - name: {{ settings.service }}
    - enable: true
    - watch:
      - file: NAME-config
-- states/NAME/files/default/main.conf --
{%- for key, value in options | dictsort %}
{{ key }} = {{ value | join(' ') if value is list else value | lower }}
{%- endfor %}
threads = {{ grains.num_cpus * 2 }}
-- states/NAME/files/unit --
# {{ name }}
port = {{ port }}
-- pillar/NAME.sls --
NAME:
  options:
    timeout: 60
    OWN
  units:
{%- for i in range(10) %}
    unit{{ i }}: {port: {{ 8000 + i }}}
{%- endfor %}
`

const sources = `{%- macro sources(formula, file) %}
{%- for key in ['id', 'role', 'site', 'os', 'os_family'] %}
      - salt://{{ formula }}/files/{{ salt['config.get'](key) }}/{{ file }}
{%- endfor %}
      - salt://{{ formula }}/files/default/{{ file }}
{%- endmacro %}
`

// Site generates twelve formulas. Each minion gets six, of 15 states each, and no two plans are equal.
func Site() Files {
	files := Files{"states/sources.jinja": sources}
	top := "base:\n  '*': [" + strings.Join(Common, ", ") + "]\n"
	for _, role := range Roles {
		top += fmt.Sprintf("  'G@role:%s': [%[1]s]\n", role)
	}
	files["states/top.sls"], files["pillar/top.sls"] = top, top
	for _, name := range slices.Concat(Common, Roles) {
		own := "verbose: true"
		if name == "ssh" || name == "web" {
			own = "banner: {{ grains.id }}"
		}
		more, _ := Parse(strings.NewReplacer("NAME", name, "OWN", own).Replace(formula))
		maps.Copy(files, more)
	}
	return files
}

// Fleet generates minions, sorted by name.
func Fleet(count int) []compiler.Minion {
	systems := [][2]string{{"Debian", "Debian"}, {"Ubuntu", "Debian"}, {"Rocky", "RedHat"}}
	minions := make([]compiler.Minion, count)
	for i := range minions {
		id, system := fmt.Sprintf("m%06d", i), systems[i%len(systems)]
		minions[i] = compiler.Minion{ID: id, Grains: fmt.Sprintf(`{"id":%q,"role":%q,"site":"site%d","os":%q,"os_family":%q,"num_cpus":%d}`,
			id, Roles[i%len(Roles)], i%5, system[0], system[1], 2<<(i/7%4))}
	}
	return minions
}

// Inventory writes minions' grains as Salt prints them.
func Inventory(minions []compiler.Minion) string {
	entries := make([]string, len(minions))
	for i, m := range minions {
		entries[i] = fmt.Sprintf("%q: %s", m.ID, m.Grains)
	}
	return "{" + strings.Join(entries, ",\n") + "}\n"
}
