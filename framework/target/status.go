package target

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/text/suggest"
	"github.com/rollcall/rollcall/internal/workload/fieldpath"
	"github.com/rollcall/rollcall/internal/workload/predicate"
)

// Status says how to read the workload's status. It never decides whether a rollout has converged.
// The status calls a rollout complete when Done, Conditions and Expression all hold.
type Status struct {
	ObservedGeneration fieldpath.Path `json:"observedGeneration,omitempty"`
	// Done pairs up fields with what they equal: another field, or a literal such as Healthy.
	Done map[fieldpath.Path]fieldpath.Path `json:"done,omitempty"`
	// Conditions gives types in status.conditions, and the status that each must have.
	Conditions map[string]string `json:"conditions,omitempty"`
	// Expression is CEL, in which self is the workload.
	Expression string `json:"expression,omitempty"`
	// ReadyReplicas is the count of replicas that are Ready.
	ReadyReplicas fieldpath.Path `json:"readyReplicas,omitempty"`
}

// Promotion is how a person lets a rollout go on from a pause. Rollcall does it each time that the rollout pauses.
type Promotion struct {
	// When is CEL that is true while the workload, self, is paused.
	When string `json:"when"`
	// Patch is a JSON merge patch, as `kubectl patch --type merge` takes it.
	Patch string `json:"patch"`
	// Subresource is status for a patch of the status.
	Subresource string `json:"subresource,omitempty"`
}

// SaysDone reports whether the target says how its status calls a rollout complete.
func (s Status) SaysDone() bool {
	return len(s.Done) > 0 || len(s.Conditions) > 0 || s.Expression != ""
}

var (
	pathLike = regexp.MustCompile(`^\.?[A-Za-z]\w*[.\[]`)
	digits   = regexp.MustCompile(`^\d+$`)
)

// IsLiteral reports whether the right side of a pair in Status.Done is a value, and not a path.
func IsLiteral(right fieldpath.Path) bool { return !pathLike.MatchString(string(right)) }

func (s Status) validate(sample scenario.Object) (string, error) {
	if err := checkCount(s.ObservedGeneration, sample); err != nil {
		return "observedGeneration", err
	}
	if err := checkCount(s.ReadyReplicas, sample); err != nil {
		return "readyReplicas", err
	}
	for _, left := range slices.Sorted(maps.Keys(s.Done)) {
		err := cmp.Or(left.Validate(), checkReadable(left, sample))
		switch right := s.Done[left]; {
		case err != nil:
		case right == "":
			err = fmt.Errorf("%s needs a field or a value to equal", left)
		case !IsLiteral(right):
			err = checkReadable(right, sample)
		}
		if err != nil {
			return "done", err
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(s.Conditions)) {
		if err := suggest.Check("status of a condition", s.Conditions[kind], []string{"True", "False"}); err != nil {
			return "conditions." + kind, err
		}
	}
	if s.Expression != "" {
		return "expression", predicate.Check(s.Expression)
	}
	return "", nil
}

// checkCount is checkReadable for a number that is summed over the objects of a List.
func checkCount(path fieldpath.Path, sample scenario.Object) error {
	if rest, found := strings.CutPrefix(string(path), eachItem); found && sample.IsList() {
		return checkReadable(fieldpath.Path(rest), sample.Items()[0])
	}
	return checkReadable(path, sample)
}

// checkReadable refuses a path that could never match. It need not fit the sample, which has no status.
func checkReadable(path fieldpath.Path, sample scenario.Object) error {
	if path == "" {
		return nil
	}
	if err := path.Validate(); err != nil {
		return err
	}
	segments := path.Segments()
	if root := segments[0]; sample[root] == nil && root != "spec" && root != "status" {
		return fmt.Errorf("%s would never match: a path starts at the top of the object, as in status.readyReplicas", path)
	}
	for i, part := range segments {
		if part == fieldpath.Every {
			return fmt.Errorf("%s must name one field: pick an item with [0] or [type=Ready]", path)
		} else if digits.MatchString(part) && path.Get(sample) == nil {
			return fmt.Errorf("%s would never match: write an item of a list as %s[%s]", path, strings.Join(segments[:i], "."), part)
		}
	}
	return nil
}

func (p *Promotion) validate() (string, error) {
	var patch map[string]any
	switch err := json.Unmarshal([]byte(p.Patch), &patch); {
	case p.When == "":
		return "when", errors.New("promote needs `when`, an expression that is true while the rollout is paused")
	case err != nil || len(patch) == 0:
		return "patch", errors.New(`patch must be a JSON object in quotes, such as '{"spec": {"paused": false}}'`)
	case p.Subresource != "" && p.Subresource != "status":
		return "subresource", errors.New("subresource is status, or is left out")
	}
	return "when", predicate.Check(p.When)
}
