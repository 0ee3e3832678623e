package timeline

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/files/jsonfile"
	"github.com/rollcall/rollcall/internal/text/suggest"
)

const (
	// longest is the most that a time.Duration holds.
	longest = Time(math.MaxInt64 / 1_000_000)
	// mostReplicas is above what a scenario may ask for. The judge goes through every replica and pod at each entry.
	mostReplicas = 10_000
)

// Load reads a saved timeline, and upgrades one that an earlier release saved. It refuses one that no run could have recorded, naming the line.
func Load(path string) (*Timeline, error) {
	t := &stored{}
	// A file lacks the tolerances that have been added since it was saved.
	t.Rules.Tolerances = DefaultTolerances()
	file, err := jsonfile.Read(path, t)
	switch {
	case err != nil:
		return nil, err
	case t.APIVersion != scenario.APIVersion || t.Kind != "Timeline":
		return nil, file.Errorf("kind", "not a %s Timeline", scenario.APIVersion)
	case t.Entries == nil || !file.Has("rules"):
		return nil, file.Errorf("", "a timeline needs rules and entries")
	case t.Format < 0 || t.Format > currentFormat:
		return nil, file.Errorf("format", "this Rollcall reads timelines up to format %d; judge it with the release that saved it", currentFormat)
	}
	upgraded := t.upgraded()
	if err := upgraded.Rules.check(); err != nil {
		return nil, file.Errorf("rules", "rules: %w", err)
	}
	if index, err := checkEntries(t.Entries); err != nil {
		return nil, file.ItemError("entries", index, err)
	}
	return upgraded, nil
}

// checkEntries returns the first fault, with the index of its entry.
func checkEntries(entries []Entry) (int, error) {
	var now Time
	pods := map[string]bool{}
	for i, entry := range entries {
		if err := entry.check(now); err != nil {
			return i, err
		}
		now = entry.At
		if pod := entry.Pod; pod != nil && pod.Gone {
			delete(pods, pod.UID)
		} else if pod != nil {
			pods[pod.UID] = true
		}
		if len(pods) > mostReplicas {
			return i, fmt.Errorf("more than %d pods exist at once", mostReplicas)
		}
	}
	return 0, nil
}

func (r Rules) check() error {
	// The judge would pass over an invariant that it does not know.
	for _, invariant := range r.Invariants {
		if err := suggest.Check("invariant", invariant, scenario.Invariants()); err != nil {
			return err
		}
	}
	switch {
	case r.Deadline == 0 || r.Patience == 0:
		return errors.New("deadline and patience must be more than 0")
	case (r.Checks(scenario.Data) || r.Checks(scenario.Availability)) && (r.Client.MaxOutage == 0 || r.Client.Quorum == 0):
		return errors.New("data and availability need a client, with its maxOutage and its quorum")
	case r.GroupSize > mostReplicas:
		return errors.New("groupSize is out of range")
	case r.Sets > mostReplicas:
		return errors.New("sets is out of range")
	}
	return cmp.Or(checkNumbers("", reflect.ValueOf(r)), r.Tolerances.check())
}

// check looks at an entry that follows one at the time previous.
func (e Entry) check(previous Time) error {
	if err := checkNumbers("", reflect.ValueOf(e)); err != nil {
		return err
	}
	set := 0
	for field, value := range reflect.ValueOf(e).Fields() {
		if field.Name != "At" && !value.IsZero() {
			set++
		}
	}
	switch {
	case e.At < previous:
		return fmt.Errorf("its time, %gs, is before that of the entry above", e.At.Seconds())
	case set > 1:
		return errors.New("it records more than one thing")
	case e.Step != nil && e.Step.Spec != nil && e.Step.Spec.Replicas > mostReplicas:
		return errors.New("replicas is out of range")
	case e.Workload != nil && (e.Workload.Replicas.Value < 0 || e.Workload.Replicas.Value > mostReplicas):
		return errors.New("replicas is out of range")
	case e.Step != nil && e.Step.Until != nil && e.Step.Until.Condition() == nil:
		return errors.New("until is no step that this Rollcall can wait for")
	case e.Operation != nil && e.Operation.Ended < e.Operation.Began:
		return errors.New("the operation ends before it begins")
	case e.Operation != nil:
		return suggest.Check("result", e.Operation.Result, Results())
	}
	return nil
}

// checkNumbers refuses a negative time or count anywhere in a value, and one so large that the judge's sums would overflow.
func checkNumbers(key string, value reflect.Value) error {
	var least, most int64 = 0, math.MaxInt32
	switch {
	case key == "grace", key == "deletionGrace":
		// It is whatever the controller asked for.
		return nil
	case key == "workload":
		// A status says whatever its controller wrote, and the judge only compares it.
		return nil
	case value.Kind() == reflect.Pointer:
		return checkNumbers(key, value.Elem())
	case value.Kind() == reflect.Struct:
		for field, inner := range value.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if err := checkNumbers(name, inner); err != nil {
				return err
			}
		}
	case key == "readySince":
		// The node's clock may put it before the start.
		least, most = -int64(longest), int64(longest)
	case key == "ordinal":
		// It is whatever digits end a pod's name.
		most = math.MaxInt64
	case value.IsValid() && value.Type() == reflect.TypeFor[Time]():
		most = int64(longest)
	}
	if value.CanInt() && (value.Int() < least || value.Int() > most) || value.CanFloat() && value.Float() < 0 {
		return fmt.Errorf("%s is out of range", key)
	}
	return nil
}
