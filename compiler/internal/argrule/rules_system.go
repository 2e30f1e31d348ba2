package argrule

import (
	"net/netip"
	"strings"

	"github.com/saltern/saltern/compiler/internal/value"
)

func systemRules() []section {
	return []section{
		{"service.running service.dead", []rule{
			refused("enabled", "{function} refuses enabled", "did you mean 'enable'?", written("enabled")),
			dropped("enable", "enable is a number, and Salt acts only on true and false", "write true or false", where("enable", is(number))),
			dropped("enable", "Salt takes any text in enable but 'true' for false, and disables the service", "write true without quotes", where("enable", among("yes on enable enabled y"))),
		}},
		{"mount.mounted", []rule{
			nonEmpty("device"), nonEmpty("fstype"), shapedIfTrue("device", text, 0),
			dropped("opts", "opts holds a space, which ends the field in fstab", "separate options with commas alone", where("opts", holding(", "))),
		}},
		{"sysctl.present", []rule{
			dropped("value", "value is {detail}, which Salt gives to sysctl as Python prints it", "write the number or text that the kernel takes, in quotes", ofKind("value", is(none|boolean|list|mapping))),
		}},
		{"host.present", []rule{
			// Salt looks at an address only once it is in the hosts file, so the first run passes.
			dropped("ip", "an ip of host.present is not an IP address", "give one address, or a list of them", written("ip"), itOrAnItem("ip", isNoAddress)),
			refused("ip", "an ip of host.present is a mapping or a list", "give one address, or a list of them", itOrAnItem("ip", is(mapping|list))),
		}},
		{"host.only", []rule{shaped("hostnames", list, text|mapping)}},
	}
}

func isNoAddress(v value.Value) bool {
	if !value.IsScalar(v) {
		return false
	}
	address, _, _ := strings.Cut(value.Str(v), "/")
	_, err := netip.ParseAddr(address)
	return err != nil
}
