package plan

import "github.com/saltern/saltern/compiler/diag"

// Upgrade is what another release of Salt does to a fleet whose trees stay as they are.
type Upgrade struct {
	// From and To are the versions compared, such as 3008.
	From string `json:"from"`
	To   string `json:"to"`
	// Verdict is Failed if the upgrade brings an error or needs an extension, and else that of Diff.
	Verdict diag.Verdict `json:"verdict"`
	// Minions holds every minion, sorted.
	Minions []MinionUpgrade `json:"minions"`
	// Departed lists the modules in use that the new release lacks.
	Departed []Departed `json:"departed"`
	// Diff has the details. Its warnings leave out those about departed modules.
	Diff *Diff `json:"diff"`
}

// MinionUpgrade sums up what an upgrade means for one minion.
type MinionUpgrade struct {
	ID     string `json:"id"`
	Before Status `json:"before"`
	After  Status `json:"after"`
	// Errors counts the new ones, Moved the states that run at another place, and Changed the states and files that differ.
	Errors  int `json:"errors"`
	Moved   int `json:"moved"`
	Changed int `json:"changed"`
	// Departed names the entries of Upgrade.Departed that it uses.
	Departed []string `json:"departed"`
}

// Departed is a module that has left Salt's core.
type Departed struct {
	// Module is its kind and name, such as "state module mysql_user".
	Module string `json:"module"`
	// Extension is the PyPI package that has taken it over, or "" if none is known.
	Extension string `json:"extension"`
	// Place is one of its uses. It is empty for one that the configuration names.
	Place diag.Place `json:"place"`
	// Minions is empty if only the master needs it, or only a file that no minion reaches.
	Minions []string `json:"minions"`
}
