package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/rollcall/rollcall/internal/model"
	"github.com/rollcall/rollcall/internal/workload/stepapi"
)

var _ = define("expectAlways", "waits until the workload is within these bounds, and holds it to them until the next such step.",
	func(b *Bounds) action { return *b })

// Bounds are what must stay true of a workload. All that they set must hold at once.
type Bounds struct {
	// Available is the least number of available replicas. The controller may take none down that this needs.
	Available *int `json:"available,omitempty"`
	// Condition is about the workload's status, as in Available=True or Progressing!=False.
	Condition ConditionTest `json:"condition,omitempty"`
	// Revisions is the most ControllerRevisions or ReplicaSets that any one owner may have.
	Revisions *int `json:"revisions,omitempty"`
}

// ConditionTest is TYPE=STATUS or TYPE!=STATUS. A condition that is absent has no status.
type ConditionTest string

var conditionTest = regexp.MustCompile(`^([A-Za-z][\w./-]*)(!?=)(True|False|Unknown)$`)

func (t ConditionTest) parts() (kind, operator, status string) {
	if match := conditionTest.FindStringSubmatch(string(t)); match != nil {
		return match[1], match[2], match[3]
	}
	return "", "", ""
}

// Type returns the type of the condition, or "" if there is no test.
func (t ConditionTest) Type() string {
	kind, _, _ := t.parts()
	return kind
}

// Allows reports whether the condition may have this status.
func (t ConditionTest) Allows(status string) bool {
	_, operator, wanted := t.parts()
	return (status == wanted) == (operator == "=")
}

func (b Bounds) describe() string {
	words := appendSetting([]string{"expect always"}, "available", b.Available)
	if b.Condition != "" {
		words = append(words, string(b.Condition))
	}
	return strings.Join(appendSetting(words, "revisions", b.Revisions), " ")
}

func (Bounds) traits() traits { return traits{checks: true} }

func (b Bounds) admit(_ *history, state State) (string, error) {
	most := state.Replicas
	if state.HasNodes {
		most = max(most, state.Nodes)
	}
	switch {
	case b == Bounds{}:
		return "", errors.New("expectAlways needs available, condition or revisions, as in {available: 1}")
	case b.Available != nil && (*b.Available < 0 || *b.Available > most):
		return "available", fmt.Errorf("available must be between 0 and the replicas, which are %d", most)
	case b.Condition != "" && b.Condition.Type() == "":
		return "condition", errors.New("condition is a type, then = or !=, then True, False or Unknown, as in Available=True")
	case b.Revisions != nil && (*b.Revisions < 1 || *b.Revisions > MaxSteps):
		return "revisions", fmt.Errorf("revisions must be between 1 and %d", MaxSteps)
	}
	return "", nil
}

func (b Bounds) predict(r simulation, _ State) model.Outlook {
	return r.model.Bound(model.Bounds{
		Available: *cmp.Or(b.Available, new(0)), Revisions: *cmp.Or(b.Revisions, new(0)), OnStatus: b.Condition != "",
	})
}

func (b Bounds) act(ctx context.Context, c stepapi.Cluster, _ position) error {
	if err := c.Record(stepapi.Entry{Expect: string(WithinBounds)}); err != nil || b.Revisions == nil {
		return err
	}
	return c.FollowRevisions(ctx)
}

func (b Bounds) holds(snapshot stepapi.Snapshot) (bool, string) {
	available := snapshot.Replicas(func(pod stepapi.Pod) bool { return pod.Available })
	status, revisions := snapshot.ConditionStatus(b.Condition.Type()), snapshot.Revisions()
	switch {
	case b.Available != nil && available < *b.Available*snapshot.Sets():
		return false, fmt.Sprintf("has %d available", available)
	case b.Condition != "" && !b.Condition.Allows(status):
		return false, fmt.Sprintf("has the condition %s as %s", b.Condition.Type(), cmp.Or(status, "absent"))
	case b.Revisions != nil && (revisions == 0 || revisions > *b.Revisions):
		return false, fmt.Sprintf("has %d revisions", revisions)
	}
	return true, "is within its bounds"
}

// The script shows what the bounds are about, and leaves it to its reader to see them broken.
func (b Bounds) reproduce(sh stepapi.Script, _ position) {
	if b.Condition != "" {
		condition := fmt.Sprintf(`jsonpath={.status.conditions[?(@.type=="%s")]}{"\n"}`, b.Condition.Type())
		sh.Command("follow", "--output", condition, "--", sh.Facts().Workload[0])
	}
	if b.Revisions != nil {
		sh.Command("follow", "controllerrevisions")
		sh.Command("follow", "replicasets")
	}
}
