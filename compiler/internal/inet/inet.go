// Package inet reads and classifies IP addresses as Python's ipaddress does.
package inet

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/saltern/saltern/compiler/internal/value"
)

// Address is ipaddress.ip_address.
func Address(v value.Value) (netip.Addr, bool) {
	if n, ok := value.AsInt(v); ok && n >= 0 {
		var raw [16]byte
		binary.BigEndian.PutUint64(raw[8:], uint64(n))
		if n < 1<<32 {
			return netip.AddrFrom4([4]byte(raw[12:])), true
		}
		return netip.AddrFrom16(raw), true
	}
	text, _ := value.AsString(v)
	address, err := netip.ParseAddr(text)
	return address, err == nil
}

// IsAddress reports whether text is an IP address.
func IsAddress(text string) bool {
	_, ok := Address(text)
	return ok
}

// Interface is ipaddress.ip_interface: an address with a prefix length or a mask.
func Interface(v value.Value) (netip.Prefix, bool) {
	text, _ := value.AsString(v)
	host, mask, masked := strings.Cut(text, "/")
	if masked {
		v = host
	}
	address, ok := Address(v)
	length := address.BitLen()
	if ok && masked {
		length = maskLength(mask, address.Is4())
	}
	prefix := netip.PrefixFrom(address, length)
	return prefix, ok && prefix.IsValid()
}

func maskLength(mask string, dotted bool) int {
	if length, err := strconv.ParseUint(mask, 10, 8); err == nil {
		return int(length)
	}
	if address, err := netip.ParseAddr(mask); err == nil && dotted && address.Is4() {
		n := binary.BigEndian.Uint32(address.AsSlice())
		for _, candidate := range []uint32{n, ^n} {
			if ones := bits.OnesCount32(candidate); ones == bits.LeadingZeros32(^candidate) {
				return ones
			}
		}
	}
	return -1
}

// Network is ipaddress.ip_network. If strict, no host bit may be set.
func Network(v value.Value, strict bool) (netip.Prefix, bool) {
	prefix, ok := Interface(v)
	return prefix.Masked(), ok && (!strict || prefix == prefix.Masked())
}

// Invalid is the error for what is not an address or network.
func Invalid(v value.Value) *value.Error {
	return value.Errorf(value.ValueError, "%s is not a valid IP address or network", value.Repr(v))
}

// AnyIn reports whether the network holds an address, or one of a list of them.
func AnyIn(network netip.Prefix, addresses value.Value) bool {
	items := []value.Value{addresses}
	if list, ok := addresses.(*value.List); ok {
		items = list.Items
	}
	return slices.ContainsFunc(items, func(item value.Value) bool {
		address, ok := Address(item)
		if !ok {
			panic(Invalid(item))
		}
		return network.Contains(address.WithZone(""))
	})
}

// Format writes an address as Python 3.10 does, with a mapped IPv4 address in hexadecimal.
func Format(address netip.Addr) string {
	if raw := address.As16(); address.Is4In6() {
		return fmt.Sprintf("::ffff:%x:%x", binary.BigEndian.Uint16(raw[12:]), binary.BigEndian.Uint16(raw[14:]))
	}
	return address.String()
}

// FormatPrefix writes an address with its prefix length.
func FormatPrefix(prefix netip.Prefix) string {
	return Format(prefix.Addr()) + "/" + strconv.Itoa(prefix.Bits())
}

// Fill returns the prefix's address with the network bits, or else the host bits, set.
func Fill(prefix netip.Prefix, network bool) netip.Addr {
	raw := prefix.Masked().Addr().AsSlice()
	for i := range len(raw) * 8 {
		if (i < prefix.Bits()) == network {
			raw[i/8] |= 0x80 >> (i % 8)
		}
	}
	address, _ := netip.AddrFromSlice(raw)
	return address
}

var classes = map[string]string{
	"private": `0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.168.0.0/16
		198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4
		::/127 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 fc00::/7 fe80::/10`,
	"loopback":    "127.0.0.0/8 ::1/128",
	"link-local":  "169.254.0.0/16 fe80::/10",
	"multicast":   "224.0.0.0/4 ff00::/8",
	"site-local":  "fec0::/10",
	"unspecified": "0.0.0.0/32 ::/128",
	"reserved":    "240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9",
}

var classAliases = map[string]string{
	"linklocal": "link-local", "ll": "link-local", "link_local": "link-local", "lo": "loopback", "sl": "site-local", "site_local": "site-local",
}

// Is reports whether an address is of a class such as "private". An unknown class holds every address.
func Is(address netip.Addr, class string) bool {
	if class == "global" || class == "public" {
		return !Is(address, "private")
	}
	if class == "private" {
		address = address.Unmap()
	}
	networks := classes[class] + classes[classAliases[class]]
	return networks == "" || slices.ContainsFunc(strings.Fields(networks), func(network string) bool {
		return netip.MustParsePrefix(network).Contains(address.WithZone(""))
	})
}
