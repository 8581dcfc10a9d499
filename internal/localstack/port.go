package localstack

import (
	"cmp"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const loopback = "127.0.0.1"

// Listen listens on loopback: on the first of the ports that is free, else on any.
// Port 0 stands for any.
func Listen(ports ...int) (net.Listener, error) {
	for _, port := range ports {
		if listener, err := net.Listen("tcp", address(port)); err == nil {
			return listener, nil
		}
	}
	return net.Listen("tcp", address(0))
}

// ListenAgain is Listen for a server whose address deployed pipelines and secrets
// hold: it prefers the port that it had last, which it notes in the server's folder.
func ListenAgain(dir string, usualPort int) (net.Listener, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	note := filepath.Join(dir, ".port")
	noted, _ := os.ReadFile(note) // absent at first
	last, _ := strconv.Atoi(string(noted))
	listener, err := Listen(cmp.Or(last, usualPort), usualPort)
	if err != nil {
		return nil, err
	}
	if err := WritePrivate(note, []byte(strconv.Itoa(portOf(listener)))); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// FreePort chooses a port as Listen does, for another process to listen on.
func FreePort(usualPort int) (int, error) { return vacate(Listen(usualPort)) }

func vacate(listener net.Listener, err error) (port int, _ error) {
	if err != nil {
		return 0, err
	}
	return portOf(listener), listener.Close()
}

func portOf(listener net.Listener) int { return listener.Addr().(*net.TCPAddr).Port }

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
