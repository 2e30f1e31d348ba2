package saltlib

import (
	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/value"
)

// This file lists what has been written with unknowns in mind. Anything else gives an unknown when it is given one.

func setLibraryFlows(lib *jinja.Library) {
	const editors = "set_dict_key_value append_dict_key_value extend_dict_key_value update_dict_key_value"
	lib.Filters.SetChange(value.ChangesDeeply, editors)
	lib.Filters.SetFlow(value.Serializes, "yaml json tojson python dict_to_sls_yaml_params")
	lib.Filters.SetFlow(value.Formats, "yaml_dquote yaml_squote yaml_encode")
	lib.Filters.SetFlow(value.Always, "load_yaml load_json load_text")
	lib.Filters.SetFlow(value.Carries, "traverse")
	lib.Filters.SetFlow(value.OfType, "is_list is_iter")
	lib.Filters.SetFlow(value.Shallow, "sequence")
	lib.Tests.SetFlow(value.OfType, "list")
	lib.Globals.SetFlow(value.Always, "odict raise")
}

func setFunctionFlows(functions value.Table) {
	functions.SetChange(value.ChangesDeeply, "defaults.merge defaults.update slsutil.update")
	functions.SetFlow(value.Carries, `pillar.get grains.get config.get defaults.deepcopy defaults.merge slsutil.update slsutil.merge
		slsutil.merge_all grains.filter_by pillar.filter_by slsutil.renderer`)
}

// mergeable returns a dict to merge from. An unknown is one that may have any key.
func mergeable(v Value) *value.Dict {
	if value.IsUnknown(v) {
		return value.DictOf(value.Rest, &value.Unknown{})
	}
	return value.Mapping(v)
}
