package localstack

import (
	"net"
	"strconv"
	"strings"
)

const loopback = "127.0.0.1"

// Listen listens on loopback: on the usual port if that is free and not 0,
// else on any.
func Listen(usualPort int) (net.Listener, error) {
	if listener, err := net.Listen("tcp", address(usualPort)); err == nil {
		return listener, nil
	}
	return net.Listen("tcp", address(0))
}

// FreePort chooses a port as Listen does, for another process to listen on.
func FreePort(usualPort int) (int, error) {
	listener, err := Listen(usualPort)
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

// retryTakenPort starts a server again if another process took its port between
// our choosing it and the server's listening.
func retryTakenPort[S any](start func() (S, error)) (S, error) {
	for attempt := 1; ; attempt++ {
		server, err := start()
		if err == nil || attempt == 3 || !strings.Contains(strings.ToLower(err.Error()), "address already in use") {
			return server, err
		}
	}
}
