package scenario

import (
	"context"
	"errors"
	"fmt"

	"github.com/rollcall/rollcall/internal/model"
	"github.com/rollcall/rollcall/internal/workload/stepapi"
)

var _ = define("autoscale", "has a real HorizontalPodAutoscaler set the replicas to this number, and keep them there.",
	func(replicas *int) action { return autoscale(*replicas) })

type autoscale int

func (s autoscale) describe() string { return fmt.Sprintf("autoscale to %d", s) }

func (autoscale) traits() traits {
	autoscaler := Object{"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler"}
	return traits{Needs: stepapi.Needs{Applies: true, Creates: autoscaler}}
}

func (s autoscale) change(state State, _ []State) State {
	state.Replicas = int(s)
	return state
}

func (s autoscale) admit(h *history, _ State) (string, error) {
	switch {
	case s < 1 || s > MaxReplicas:
		return "", fmt.Errorf("an autoscaler can ask for between 1 and %d replicas", MaxReplicas)
	case h.deleted || h.previous.Replicas == 0:
		return "", errors.New("an autoscaler leaves a workload with no replicas alone")
	case int(s) == h.previous.Replicas:
		return "", errors.New("the workload has that many replicas already")
	}
	h.autoscaled = true
	return "", nil
}

func (autoscale) predict(r simulation, state State) model.Outlook {
	return r.model.Apply(r.spec(state))
}

func (autoscale) act(ctx context.Context, c stepapi.Cluster, _ position) error {
	if err := c.Record(stepapi.Entry{Applies: true}); err != nil {
		return err
	}
	return c.Autoscale(ctx)
}

func (s autoscale) reproduce(sh stepapi.Script, _ position) {
	replicas := fmt.Sprint(int(s))
	sh.Command("k", "delete", "horizontalpodautoscalers", "--all")
	sh.Command("k", "autoscale", "--min", replicas, "--max", replicas, "--", sh.Facts().Workload[0])
}
