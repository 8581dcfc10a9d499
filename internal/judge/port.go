package judge

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// Linux and macOS hand out no port below 32768 by themselves.
const firstSteadyPort, steadyPorts = 12000, 20000

var steadyPortsGiven sync.Map

// SteadyPort returns a free port on loopback for a server that will be
// restarted: the system gives it to nobody else while that server is down.
func SteadyPort() (int, error) {
	for range 100 {
		port := firstSteadyPort + rand.IntN(steadyPorts)
		if _, given := steadyPortsGiven.LoadOrStore(port, true); given {
			continue
		}
		if listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, errors.New("found no free port")
}
