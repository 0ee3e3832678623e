package process

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// Ports come from below the ephemeral range, so that no outgoing connection
// takes one between our probe and the program's own listen.
const firstPort, portCount = 12000, 18000

var handedOut sync.Map

// FreePort returns a loopback port that nothing listens on, and never the same one twice.
func FreePort() (int, error) {
	for range 200 {
		port := firstPort + rand.IntN(portCount)
		if _, taken := handedOut.LoadOrStore(port, true); taken {
			continue
		}
		if listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port))); err == nil {
			return port, listener.Close()
		}
	}
	return 0, errors.New("found no free port on 127.0.0.1")
}
