package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/rollcall/rollcall/internal/model"
	"github.com/rollcall/rollcall/internal/workload/app"
	"github.com/rollcall/rollcall/internal/workload/stepapi"
)

var _ = define("unreadyPod", "makes the pod with this ordinal fail its readiness probe for good, while it runs on.",
	func(ordinal *int) action { return unreadyPod(*ordinal) })

type unreadyPod int

func (s unreadyPod) describe() string { return fmt.Sprintf("make pod %d unready", s) }
func (s unreadyPod) traits() traits   { return onPod(int(s), patchPods) }

func (s unreadyPod) admit(h *history, state State) (string, error) {
	if !state.ReadinessProbe {
		return "", errors.New("this needs `readinessProbe: true` under workload")
	}
	return "", h.admitPod(int(s), state)
}

func (s unreadyPod) predict(r simulation, _ State) model.Outlook { return r.model.TurnUnready(int(s)) }

func (s unreadyPod) act(ctx context.Context, c stepapi.Cluster, _ position) error {
	pods, err := c.Pick(ctx, int(s))
	if err != nil {
		return err
	}
	if err := c.Record(stepapi.Entry{}); err != nil {
		return err
	}
	for _, pod := range pods {
		patch := fmt.Sprintf(`{"metadata":{"uid":%q,"annotations":{%q:"true"}}}`, pod.UID, app.UnreadyAnnotation)
		if err := c.Send(ctx, stepapi.Request{Right: patchPods, Name: pod.Name, Patch: types.MergePatchType, Body: patch}); err != nil {
			return err
		}
		err := c.Await(ctx, pod.Name+" to turn unready", func(now stepapi.Objects) bool {
			return !slices.ContainsFunc(now.Pods, func(p stepapi.Pod) bool { return p.UID == pod.UID && p.Ready })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s unreadyPod) reproduce(sh stepapi.Script, _ position) {
	sh.Pick(int(s))
	sh.Line(`k annotate pod "$pod" %s=true`, app.UnreadyAnnotation)
	sh.Line(`k wait "pod/$pod" --for=condition=Ready=False`)
}
