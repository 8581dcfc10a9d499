// Package netaddr reads the hosts that sources and sinks connect to, without
// looking any name up.
package netaddr

import (
	"net"
	"net/netip"
	"strings"
)

// IsLoopback reports whether a host is this machine by its very name.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// Join spells a host and port as a CONNECT grant names them.
func Join(host, port string) string { return net.JoinHostPort(strings.ToLower(host), port) }
