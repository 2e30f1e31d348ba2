package saltlib

import (
	"encoding/hex"
	"math/big"
	"net/netip"
	"strings"

	"github.com/saltern/saltern/compiler/internal/inet"
	"github.com/saltern/saltern/compiler/internal/value"
)

// normalIP returns an address or interface of a version in its normal form, if it is of all the classes in options. Otherwise it returns None.
func normalIP(v Value, version int, options Value) Value {
	prefix, ok := inet.Interface(value.Defined(v))
	if !ok || prefix.Addr().Is4() != (version == 4) {
		return nil
	}
	if value.Truth(options) {
		for class := range strings.SplitSeq(value.Text(options), ",") {
			if !inet.Is(prefix.Addr(), strings.TrimSpace(class)) {
				return nil
			}
		}
	}
	if address, plain := inet.Address(v); plain {
		return inet.Format(address)
	}
	return inet.FormatPrefix(prefix)
}

func isMany(v Value) bool {
	switch v.(type) {
	case *value.List, *value.Generator:
		return true
	}
	return false
}

// selectIPs keeps the addresses of a version, or with version 0 those of both, IPv4 first.
func selectIPs(v Value, version int, options Value) Value {
	_, isText := value.AsString(v)
	switch {
	case version == 0 && isMany(v):
		return value.Binary("+", selectIPs(v, 4, options), selectIPs(v, 6, options))
	case version == 0:
		if four := selectIPs(v, 4, options); four != nil {
			return four
		}
		return selectIPs(v, 6, options)
	case isText:
		return normalIP(v, version, options)
	case !isMany(v):
		return nil
	}
	kept := value.NewList(nil)
	for _, item := range value.Items(v) {
		if normal := normalIP(item, version, options); normal != nil {
			kept.Append(normal)
		}
	}
	return kept
}

// eachInterface makes a filter that converts one interface or each of a list.
func eachInterface(convert func(netip.Prefix) Value) func(value.Call) Value {
	return func(c value.Call) Value {
		version, _ := value.AsInt(c.Args[2])
		selected := selectIPs(c.Args[0], version, c.Args[1])
		if !value.Truth(selected) {
			return nil
		}
		one := func(v Value) Value {
			prefix, _ := inet.Interface(v)
			return convert(prefix)
		}
		list, many := selected.(*value.List)
		if !many {
			return one(selected)
		}
		for i, item := range list.Items {
			list.Items[i] = one(item)
		}
		return list
	}
}

func hostsOf(prefix netip.Prefix) Value {
	spare := prefix.Addr().BitLen() - prefix.Bits()
	value.CheckLength(1 << min(spare+2, 40))
	var hosts []Value
	for address := prefix.Masked().Addr(); prefix.Contains(address); address = address.Next() {
		hosts = append(hosts, inet.Format(address))
	}
	if spare > 1 {
		if hosts = hosts[1:]; prefix.Addr().Is4() {
			hosts = hosts[:len(hosts)-1]
		}
	}
	return value.NewList(hosts)
}

func mustNetwork(v Value, strict bool) netip.Prefix {
	network, ok := inet.Network(v, strict)
	if !ok {
		panic(inet.Invalid(v))
	}
	return network
}

func filterByNetworks(c value.Call) Value {
	if c.Args[1] == nil {
		return c.Args[0]
	}
	networks := value.Items(c.Args[1])
	keep := func(addresses Value) Value {
		kept := value.NewList(nil)
		for _, address := range value.Items(addresses) {
			for _, network := range networks {
				if inet.AnyIn(mustNetwork(network, true), address) {
					kept.Append(address)
				}
			}
		}
		return kept
	}
	interfaces, ok := c.Args[0].(*value.Dict)
	if !ok {
		return keep(c.Args[0])
	}
	kept := value.NewDict(0)
	for _, e := range interfaces.Entries() {
		kept.Set(e.Key, keep(e.Val))
	}
	return kept
}

func bracketed(v Value) Value {
	if normal := normalIP(v, 6, nil); normal != nil {
		address, ok := inet.Address(v)
		if !ok {
			panic(inet.Invalid(v))
		}
		return "[" + inet.Format(address) + "]"
	}
	return v
}

func addNetworkFilters(add adder) {
	for name, version := range map[string]int{"ipv4": 4, "ipv6": 6} {
		add(name+"(value, options=None)", func(c value.Call) Value { return selectIPs(c.Args[0], version, c.Args[1]) })
		add("is_"+name+"(ip_addr, options=None)", func(c value.Call) Value { return normalIP(c.Args[0], version, c.Args[1]) != nil })
	}
	add("ipaddr(value, options=None)", func(c value.Call) Value { return selectIPs(c.Args[0], 0, c.Args[1]) })
	add("is_ip(ip_addr, options=None)", func(c value.Call) Value {
		return normalIP(c.Args[0], 4, c.Args[1]) != nil || normalIP(c.Args[0], 6, c.Args[1]) != nil
	})
	const params = "(value, options=None, version=None)"
	add("ip_host"+params, eachInterface(func(prefix netip.Prefix) Value { return inet.FormatPrefix(prefix) }))
	add("network_hosts"+params, eachInterface(hostsOf))
	add("network_size"+params, eachInterface(func(prefix netip.Prefix) Value {
		return value.FromBig(new(big.Int).Lsh(big.NewInt(1), uint(prefix.Addr().BitLen()-prefix.Bits())))
	}))
	add("filter_by_networks(values, networks)", filterByNetworks)
	add("ipwrap(data)", func(c value.Call) Value {
		list, ok := c.Args[0].(*value.List)
		if !ok {
			return bracketed(c.Args[0])
		}
		wrapped := value.NewList(nil)
		for _, item := range list.Items {
			wrapped.Append(bracketed(item))
		}
		return wrapped
	})
	add("mac_str_to_bytes(mac_str)", func(c value.Call) Value {
		text := c.Text(0)
		if len(text) == 17 {
			text = strings.ReplaceAll(text, text[2:3], "")
		}
		raw, err := hex.DecodeString(text)
		if err != nil || len(raw) != 6 {
			panic(value.Errorf(value.ValueError, "%s is not a MAC address", value.Repr(c.Args[0])))
		}
		return value.Bytes(raw)
	})
}

func addNetworkFunctions(add adder) {
	add("network.calc_net(ip_addr, netmask=None)", func(c value.Call) Value {
		if c.Args[1] != nil {
			c.Args[0] = c.Str(0) + "/" + c.Str(1)
		}
		return inet.FormatPrefix(mustNetwork(c.Args[0], false))
	})
	add("network.convert_cidr(cidr)", func(c value.Call) Value {
		network := mustNetwork(c.Args[0], false)
		return value.DictOf("network", inet.Format(network.Addr()), "netmask", inet.Format(inet.Fill(network, true)),
			"broadcast", inet.Format(inet.Fill(network, false)))
	})
	add("network.ip_in_subnet(ip_addr, cidr)", func(c value.Call) Value {
		if c.Args[0] == nil {
			return ask(c, "network.ip_in_subnet")
		}
		network, ok := inet.Network(c.Args[1], true)
		return ok && inet.AnyIn(network, c.Args[0])
	})
}
