package driver

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/lab/driver/abort"
)

// revisionsInterval is how often revisions are counted. Few cases ask for that, so a watch of the whole cluster would cost more.
const revisionsInterval = 500 * time.Millisecond

func (s *stepper) FollowRevisions(ctx context.Context) error {
	if s.followsRevisions {
		return nil
	}
	var recorded int
	record := func(ctx context.Context) error {
		count, err := s.countRevisions(ctx)
		if err == nil && count > 0 && count != recorded {
			recorded = count
			s.recorder.Add(timeline.Entry{Revisions: count})
		}
		return err
	}
	if err := s.client.Retry(ctx, "counting revisions", record); err != nil {
		return err
	}
	if recorded == 0 {
		return abort.Unsupported("the scenario counts revisions, and the workload has no ControllerRevision or ReplicaSet")
	}
	s.followsRevisions = true
	go wait.UntilWithContext(s.ctx, func(ctx context.Context) {
		if err := s.client.Retry(ctx, "counting revisions", record); err != nil && ctx.Err() == nil {
			s.recorder.Abort(err)
		}
	}, revisionsInterval)
	return nil
}

// countRevisions returns the most that one owner has. An operator with several sets has a history for each.
func (s *Session) countRevisions(ctx context.Context) (most int, _ error) {
	for _, resource := range []string{"controllerrevisions", "replicasets"} {
		client := s.client.Dynamic.Resource(appsv1.SchemeGroupVersion.WithResource(resource)).Namespace(s.namespace)
		list, err := client.List(ctx, metav1.ListOptions{})
		if err != nil {
			return 0, err
		}
		counts := map[types.UID]int{}
		for _, revision := range list.Items {
			if owner := metav1.GetControllerOf(&revision); owner != nil {
				counts[owner.UID]++
				most = max(most, counts[owner.UID])
			}
		}
	}
	return most, nil
}
