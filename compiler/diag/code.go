package diag

import "slices"

// Code names a kind of mistake. A released code keeps its meaning.
type Code string

// The codes. docs/diagnostics.md has an example of each.
const (
	JinjaSyntax         Code = "jinja-syntax"
	JinjaUndefined      Code = "jinja-undefined"
	JinjaError          Code = "jinja-error"
	ImportMissing       Code = "import-missing"
	UnknownCall         Code = "unknown-call"
	Renderer            Code = "renderer"
	Limit               Code = "limit"
	YAMLSyntax          Code = "yaml-syntax"
	DuplicateKey        Code = "duplicate-key"
	YAMLType            Code = "yaml-type"
	YAMLComment         Code = "yaml-comment"
	TopMissing          Code = "top-missing"
	TopStructure        Code = "top-structure"
	TopMatcher          Code = "top-matcher"
	TopTarget           Code = "top-target"
	UnknownSaltenv      Code = "unknown-saltenv"
	SLSMissing          Code = "sls-missing"
	SLSSlashName        Code = "sls-slash-name"
	SLSShadowed         Code = "sls-shadowed"
	SLSStructure        Code = "sls-structure"
	DuplicateID         Code = "duplicate-id"
	ExtendMissing       Code = "extend-missing"
	Ignored             Code = "ignored"
	RequisiteStructure  Code = "requisite-structure"
	RequisiteMissing    Code = "requisite-missing"
	RequisiteIgnored    Code = "requisite-ignored"
	RequisiteCycle      Code = "requisite-cycle"
	OrderOverridden     Code = "order-overridden"
	UnknownModule       Code = "unknown-module"
	UnknownFunction     Code = "unknown-function"
	MissingArgument     Code = "missing-argument"
	UnknownArgument     Code = "unknown-argument"
	Deprecated          Code = "deprecated"
	MisspeltArgument    Code = "misspelt-argument"
	InvalidArgument     Code = "invalid-argument"
	IgnoredValue        Code = "ignored-value"
	MisplacedRequisite  Code = "misplaced-requisite"
	CronEntry           Code = "cron-entry"
	ExecutionCall       Code = "execution-call"
	DeadTrigger         Code = "dead-trigger"
	StateConflict       Code = "state-conflict"
	UsedBeforeMade      Code = "used-before-made"
	FileSyntax          Code = "file-syntax"
	UnderIndented       Code = "under-indented"
	SourceMissing       Code = "source-missing"
	PillarKeyMissing    Code = "pillar-key-missing"
	LFSPointer          Code = "lfs-pointer"
	TemplateFlag        Code = "template-flag"
	PillarReadsPillar   Code = "pillar-reads-pillar"
	PillarIncludedTwice Code = "pillar-included-twice"
	ColonKey            Code = "colon-key"
	LostSet             Code = "lost-set"
	NeverEqual          Code = "never-equal"
	PrintedNone         Code = "printed-none"
	PathEscape          Code = "path-escape"
	MisleadingTarget    Code = "misleading-target"
	PillarSchema        Code = "pillar-schema"
	PythonError         Code = "python-error"
	AssumedAnswer       Code = "assumed"
	NeedsFact           Code = "needs-fact"
	NeedsPillar         Code = "needs-pillar"
	OutsidePillar       Code = "outside-pillar"
	NotChecked          Code = "not-checked"
	Encrypted           Code = "encrypted"
	Internal            Code = "internal"
)

// Rule describes a code.
type Rule struct {
	Code Code
	// Severity is the usual one. Whatever keeps a plan from compiling is always an error.
	Severity Severity
	Title    string
}

var rules = []Rule{
	{JinjaSyntax, Error, "A template is not valid Jinja"},
	{JinjaUndefined, Error, "A template uses a variable or key that does not exist"},
	{JinjaError, Error, "A template fails while it runs"},
	{ImportMissing, Error, "A template imports or includes a file that does not exist"},
	{UnknownCall, Error, "A template calls a function that does not exist"},
	{Renderer, Error, "A file cannot go through its renderers"},
	{Limit, Error, "A file passes one of saltern's limits"},
	{YAMLSyntax, Error, "The rendered text is not valid YAML or JSON"},
	{DuplicateKey, Error, "A key is given twice in one mapping"},
	{YAMLType, Warning, "YAML reads a value as something other than what was typed"},
	{YAMLComment, Warning, "YAML drops the rest of a value as a comment"},
	{TopMissing, Warning, "There is no top file"},
	{TopStructure, Error, "A top file does not have the shape that Salt needs"},
	{TopMatcher, Error, "A top file names a matcher that does not exist"},
	{TopTarget, Warning, "A target can match no minion"},
	{UnknownSaltenv, Error, "A saltenv does not exist"},
	{SLSMissing, Error, "A top file or include names an SLS that does not exist"},
	{SLSSlashName, Warning, "An SLS with relative includes is named with slashes"},
	{SLSShadowed, Warning, "An init.sls is hidden by a file of the same SLS name"},
	{SLSStructure, Error, "An SLS does not have the shape that Salt needs"},
	{DuplicateID, Error, "Two files declare the same ID for one minion"},
	{ExtendMissing, Error, "An extend names an ID that the minion does not have"},
	{Ignored, Warning, "Salt silently ignores part of a declaration"},
	{RequisiteStructure, Error, "A requisite does not have the shape that Salt needs"},
	{RequisiteMissing, Error, "A requisite names a state that the minion does not have"},
	{RequisiteIgnored, Warning, "Salt silently drops a requisite whose target is missing"},
	{RequisiteCycle, Error, "States wait for one another"},
	{OrderOverridden, Warning, "A requisite overrides a state's order"},
	{UnknownModule, Warning, "A state module is neither Salt's nor the tree's"},
	{UnknownFunction, Error, "A state function does not exist"},
	{MissingArgument, Error, "A state lacks an argument that it needs"},
	{UnknownArgument, Error, "A state is given an argument that it rejects"},
	{Deprecated, Warning, "Salt has deprecated a state or an argument"},
	{MisspeltArgument, Warning, "A state accepts and ignores what looks like a misspelt argument"},
	{InvalidArgument, Error, "A state will reject an argument's value"},
	{IgnoredValue, Warning, "Salt accepts an argument's value, and then ignores or misreads it"},
	{MisplacedRequisite, Warning, "A requisite is indented into another argument"},
	{CronEntry, Warning, "Cron will refuse or misread a job"},
	{ExecutionCall, Error, "Data names an execution function that does not exist, or calls one wrongly"},
	{DeadTrigger, Warning, "A watch, listen or onchanges cannot fire"},
	{StateConflict, Warning, "Two states undo each other's work on every run"},
	{UsedBeforeMade, Warning, "A user, group or folder is needed before the state that makes it"},
	{FileSyntax, Warning, "A deployed JSON, YAML or TOML file does not parse"},
	{UnderIndented, Warning, "An argument's contents line up with the argument itself"},
	{SourceMissing, Error, "A salt:// source does not exist"},
	{PillarKeyMissing, Error, "A state reads a pillar key or grain that the minion does not have"},
	{LFSPointer, Warning, "A source is a Git LFS pointer"},
	{TemplateFlag, Warning, "A Jinja template is deployed without being rendered"},
	{PillarReadsPillar, Warning, "A pillar file reads pillar, which is still empty"},
	{PillarIncludedTwice, Warning, "A pillar file is included twice with different defaults"},
	{ColonKey, Warning, "A path with colons is used as a plain dictionary key"},
	{LostSet, Warning, "A variable that is set within a loop is lost"},
	{NeverEqual, Warning, "A template compares values whose types are never equal"},
	{PrintedNone, Warning, "A null is printed as the word None"},
	{PathEscape, Warning, "A backslash in a Windows path is read as an escape"},
	{MisleadingTarget, Warning, "A target selects other minions than it seems to"},
	{PillarSchema, Error, "Pillar does not fit the team's schema"},
	{PythonError, Error, "The site's own Python fails"},
	{AssumedAnswer, Note, "A plan rests on an assumed answer"},
	{NeedsFact, Warning, "A plan waits for a node's answer"},
	{NeedsPillar, Warning, "A plan waits for pillar from outside the tree"},
	{OutsidePillar, Warning, "Supplied pillar may be an old copy of what git gave"},
	{NotChecked, Note, "Something could not be checked"},
	{Encrypted, Note, "Encrypted values cannot be read"},
	{Internal, Error, "saltern itself failed on a file"},
}

// Rules lists every code.
func Rules() []Rule { return slices.Clone(rules) }

// Rule describes the code, or is false if there is no such code.
func (c Code) Rule() (Rule, bool) {
	i := slices.IndexFunc(rules, func(r Rule) bool { return r.Code == c })
	if i < 0 {
		return Rule{}, false
	}
	return rules[i], true
}
