package inventory

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
)

// Environments is a minion's own saltenv and pillarenv options. Either is "" if it does not set it.
type Environments struct {
	Saltenv   string `json:"saltenv,omitempty"`
	Pillarenv string `json:"pillarenv,omitempty"`
}

// Check refuses a name that cannot be an environment's.
func (e Environments) Check() error {
	for _, name := range []string{e.Saltenv, e.Pillarenv} {
		if len(name) > 255 || strings.ContainsFunc(name, unicode.IsControl) {
			return fmt.Errorf("%.80q is not the name of a saltenv or pillarenv", name)
		}
	}
	return nil
}

// EnvironmentsIn reads them from the grain opts, which is where Salt's grain_opts puts a minion's options.
// It returns nil if that grain names neither.
func EnvironmentsIn(grains string) (*Environments, error) {
	if !strings.Contains(grains, `"opts"`) {
		return nil, nil
	}
	var e Environments
	opts, isNamed := memberOf(grains, "opts"), false
	for key, into := range map[string]*string{"saltenv": &e.Saltenv, "pillarenv": &e.Pillarenv} {
		text := memberOf(opts, key)
		isNamed = isNamed || text != ""
		// A branch that is named like a number is no text in YAML, and Salt makes one of it.
		if json.Valid([]byte(text)) && text[0] >= '0' && text[0] <= '9' {
			*into = text
		} else if text != "" && json.Unmarshal([]byte(text), into) != nil {
			return nil, fmt.Errorf("the grain opts:%s must be a name, not %.40s", key, text)
		}
	}
	if !isNamed {
		return nil, nil
	}
	return &e, e.Check()
}
