package target

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Client says how to use the real application. Its commands are shell. They run in a pod outside the case's
// namespace, whose name is in $NAMESPACE.
type Client struct {
	// Image has the commands' programs, and also sh, sleep and timeout.
	Image string `json:"image"`
	// Env holds the commands' variables.
	Env map[string]string `json:"env,omitempty"`
	// Secret names a Secret in the case's namespace. The commands get each of its keys as a variable, with SECRET_ before it.
	Secret string `json:"secret,omitempty"`
	// Write stores the record whose number is in $RECORD. It exits 0 only if the application has acknowledged that.
	Write string `json:"write"`
	// Read prints the number of every stored record, with white space between.
	Read string `json:"read"`
	// Timeout is how long one write may take. It defaults to 2s.
	Timeout *metav1.Duration `json:"timeout,omitempty"`
	// Interval is the pause between two writes. It defaults to 500ms.
	Interval *metav1.Duration `json:"interval,omitempty"`
	// MaxOutage is the longest that writes may keep failing.
	MaxOutage metav1.Duration `json:"maxOutage"`
	// Quorum is how many replicas the application needs in order to take writes. It defaults to 1.
	Quorum int `json:"quorum,omitempty"`
}

// WriteTimeout returns how long one write may take.
func (c *Client) WriteTimeout() time.Duration {
	return cmp.Or(c.Timeout, &metav1.Duration{Duration: 2 * time.Second}).Duration
}

// Pause returns the time between two writes.
func (c *Client) Pause() time.Duration {
	return cmp.Or(c.Interval, &metav1.Duration{Duration: 500 * time.Millisecond}).Duration
}

// NeedsRealPods reports whether the application has to run, which it does not on a simulated node.
func (t *Target) NeedsRealPods() bool { return t.TalksToPods || t.Client != nil }

func (c *Client) validate(w *Workload) (string, error) {
	switch timeout := c.WriteTimeout(); {
	case len(w.Images) == 0:
		return "", errors.New("a client needs the real application: list its images in workload.images")
	case c.Write == "":
		return "write", errors.New("client.write is required: a command that stores the record numbered $RECORD")
	case c.Read == "":
		return "read", errors.New("client.read is required: a command that prints the number of every stored record")
	case timeout < time.Second || timeout%time.Second != 0:
		return "timeout", errors.New("timeout must be a whole number of seconds, and at least 1s")
	case c.MaxOutage.Duration <= timeout || c.MaxOutage.Hours() > 1:
		return "maxOutage", fmt.Errorf("client.maxOutage must be more than the %s that one write may take, and at most 1h", timeout)
	case c.Pause() < 50*time.Millisecond || c.Pause() >= c.MaxOutage.Duration:
		return "interval", errors.New("interval must be at least 50ms, and less than maxOutage")
	case c.Quorum < 0 || w.Replicas.Max > 0 && c.Quorum > w.Replicas.Max:
		return "quorum", errors.New("quorum must be between 1 and the most replicas that the workload can have")
	}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		if len(content.IsCIdentifier(name)) > 0 {
			return "env." + name, fmt.Errorf("%q is not a name that a shell's variable can have", name)
		}
	}
	if c.Secret != "" && len(content.IsDNS1123Subdomain(c.Secret)) > 0 {
		return "secret", fmt.Errorf("%q is not the name of a Secret", c.Secret)
	}
	return "image", checkImage(c.Image)
}
