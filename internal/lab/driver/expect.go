package driver

import (
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/lab/driver/apiclient"
	"github.com/rollcall/rollcall/internal/lab/driver/janitor"
	"github.com/rollcall/rollcall/internal/lab/driver/recorder"
)

// awaitExpectation waits until the judge has decided the current expectation, and runs a canary if it asks for one.
func (s *Session) awaitExpectation(ctx context.Context) error {
	for {
		progress, err := s.awaitProgress(ctx)
		if err != nil {
			return err
		}
		if progress == judge.Over {
			return errDecided
		}
		if err := s.checkBystanders(ctx); err != nil || progress == judge.Met {
			return err
		}
		// The canary may end the case, and nothing counts after that.
		if err := s.readRecordsBack(ctx); err != nil {
			return err
		}
		activity := s.driver.activity()
		canary, err := s.driver.canaries.recent(ctx, s.workload.Target, s.canaryAge)
		if err != nil {
			return err
		}
		canary.Activity = activity
		if hint := s.driver.config.Hint; hint != nil {
			canary.Caveat = strings.TrimSpace(canary.Caveat + " " + hint())
		}
		if err := s.checkFirstRevision(ctx, canary); err != nil {
			return err
		}
		s.recorder.Add(timeline.Entry{Canary: &canary})
	}
}

func (s *Session) awaitProgress(ctx context.Context) (progress judge.Progress, err error) {
	err = s.recorder.Await(ctx, 0, func(state *recorder.State) bool {
		progress = state.Judge.Progress()
		return progress != judge.Waiting
	})
	return progress, err
}

// tryRemedy does what a person would to a stuck rollout, so that the report can say whether that helps.
func (s *Session) tryRemedy(ctx context.Context) {
	var remedy *timeline.Remedy
	s.recorder.Read(func(state *recorder.State) { remedy = state.Judge.Remedy() })
	if remedy == nil {
		return
	}
	s.recorder.Add(timeline.Entry{Remedy: remedy})
	err := s.client.Retry(ctx, "trying a remedy", func(ctx context.Context) error {
		if len(remedy.Finalizers) > 0 {
			return janitor.RemovePodFinalizers(ctx, s.client.Typed, s.namespace, remedy.Pod)
		}
		options := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(remedy.UID)}
		return apiclient.IgnoreGone(s.client.Typed.CoreV1().Pods(s.namespace).Delete(ctx, remedy.Pod, options))
	})
	if err == nil {
		_, _ = s.awaitProgress(ctx)
	}
}
