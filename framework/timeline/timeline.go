// Package timeline records everything that a case did and saw, in order. A
// timeline holds all that the judge needs, so a saved one can be judged again.
package timeline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/rollcall/rollcall/framework/scenario"
)

// Timeline is the record of one case.
type Timeline struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Format counts the changes to what a timeline's fields mean. Load upgrades the earlier formats.
	Format  int       `json:"format"`
	Start   time.Time `json:"start"`
	Case    Case      `json:"case,omitzero"`
	Rules   Rules     `json:"rules"`
	Entries []Entry   `json:"entries"`
}

// Case says what a timeline is the record of. The judge does not read it, and older timelines lack it.
type Case struct {
	Target   string        `json:"target"`
	Scenario string        `json:"scenario"`
	Mode     scenario.Mode `json:"mode"`
}

// New returns an empty timeline that starts at start.
func New(start time.Time, rules Rules) *Timeline {
	rules.Tolerances = cmp.Or(rules.Tolerances, DefaultTolerances())
	return &Timeline{APIVersion: scenario.APIVersion, Kind: "Timeline", Format: currentFormat, Start: start, Rules: rules}
}

// Encode returns the timeline as JSON with one entry to a line, which reads and greps well.
func (t *Timeline) Encode() ([]byte, error) {
	head := *t
	head.Entries = []Entry{}
	data, err := json.Marshal(head)
	if err != nil {
		return nil, err
	}
	data = data[:len(data)-len("]}")]
	for i, entry := range t.Entries {
		line, err := json.Marshal(entry)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			data = append(data, ',')
		}
		data = append(append(data, '\n'), line...)
	}
	return append(data, "\n]}\n"...), nil
}

// Time is a span, or an offset from the timeline's start, in milliseconds. JSON holds it in seconds.
type Time int64

// Second is one second of Time.
const Second Time = 1000

// Span converts a duration.
func Span(d time.Duration) Time { return Time(d.Milliseconds()) }

// Duration converts the time back.
func (t Time) Duration() time.Duration { return time.Duration(t) * time.Millisecond }

// Seconds returns the time in seconds.
func (t Time) Seconds() float64 { return float64(t) / float64(Second) }

// String rounds to a tenth of a second.
func (t Time) String() string { return fmt.Sprintf("%gs", math.Round(t.Seconds()*10)/10) }

// MarshalJSON implements json.Marshaler.
func (t Time) MarshalJSON() ([]byte, error) { return json.Marshal(t.Seconds()) }

// UnmarshalJSON implements json.Unmarshaler.
func (t *Time) UnmarshalJSON(data []byte) error {
	var seconds float64
	if json.Unmarshal(data, &seconds) != nil {
		// The decoder's own error would have an offset within this value, and so point at the wrong line.
		return fmt.Errorf("a time must be a number of seconds, not %.40s", data)
	}
	*t = Time(math.Round(seconds * float64(Second)))
	return nil
}

// Rules are what a case is held to.
type Rules struct {
	// Deadline is the controller's time for each expectation.
	Deadline Time `json:"deadline"`
	// Patience is the environment's time for each expectation.
	Patience Time `json:"patience"`
	// Quiet is how long a settled controller has done nothing.
	Quiet      Time                 `json:"quiet"`
	Invariants []scenario.Invariant `json:"invariants"`
	Tolerances Tolerances           `json:"tolerances,omitzero"`
	// Workload is the workload's name.
	Workload string `json:"workload,omitempty"`
	// SharesReplicas says that the scenario lets another writer, such as an autoscaler, set the workload's replicas.
	SharesReplicas bool `json:"sharesReplicas,omitempty"`
	// Upgrades says that the case starts on an earlier release of the controller, which is not under test.
	Upgrades bool `json:"upgrades,omitempty"`
	// Ordinals says that replicas are numbered.
	Ordinals bool `json:"ordinals,omitempty"`
	// GroupSize is the number of pods in one replica.
	GroupSize int `json:"groupSize"`
	// Sets is how many sets have a spec's replicas each, if there are several.
	Sets int `json:"sets,omitempty"`
	// SharedBudget says that maxUnavailable and maxSurge hold across the sets.
	SharedBudget bool `json:"sharedBudget,omitempty"`
	// CountedPartition says that the partition is a number of replicas, and names none.
	CountedPartition bool `json:"countedPartition,omitempty"`
	// KeepsSurge says that surge replicas may stay while a partition holds the update.
	KeepsSurge bool `json:"keepsSurge,omitempty"`
	// OwnNodes says that the case has nodes of its own, and PerNode that each of them is a replica.
	OwnNodes bool `json:"ownNodes,omitempty"`
	PerNode  bool `json:"perNode,omitempty"`
	// InPlace says that an update keeps the pod.
	InPlace bool `json:"inPlace,omitempty"`
	// Manual says that the controller replaces only pods that someone else deleted.
	Manual bool `json:"manual,omitempty"`
	// ReportsGeneration says that the status tells which spec the controller has seen.
	ReportsGeneration bool `json:"reportsGeneration,omitempty"`
	// Tapped says that the timeline has the writes of every controller that makes or deletes the workload's pods.
	Tapped bool `json:"tapped,omitempty"`
	// Evicts says whether evictions are the controller's. It is nil if the target does not say.
	Evicts *bool `json:"evicts,omitempty"`
	// Client is absent if the case has none.
	Client Client `json:"client,omitzero"`
}

// Checks reports whether the invariant applies.
func (r Rules) Checks(invariant scenario.Invariant) bool {
	return slices.Contains(r.Invariants, invariant)
}
