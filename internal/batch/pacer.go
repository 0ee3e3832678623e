package batch

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/rollcall/rollcall/internal/lab"
)

// pacer starts cases no faster than the machine gets through their work. Starting more would not
// be quicker: no deadline runs on a cluster that is behind, so the waits would no longer overlap the work.
type pacer struct {
	// most is how many cases may be busy at once, across all labs.
	most int
	// longest bounds one wait, so that a broken cluster cannot hold the run up.
	longest time.Duration
	turn    *semaphore.Weighted
	labs    sync.Map
}

// admit waits for room. The next case is considered once begun is called.
func (p *pacer) admit(ctx context.Context) (begun func(), err error) {
	begun, err = take(ctx, p.turn)
	_ = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, p.longest, true, func(context.Context) (bool, error) { return p.hasRoom(), nil })
	return begun, err
}

func (p *pacer) hasRoom() bool {
	total := 0
	for key := range p.labs.Range {
		busy, stalled := key.(*lab.Lab).Load()
		if total += busy; stalled {
			// A slow cluster gets a little, in case it is slow for reasons of its own.
			total += p.most / 2
		}
	}
	return total < p.most
}

func slots(count int) *semaphore.Weighted { return semaphore.NewWeighted(int64(count)) }

// take waits for a slot. It returns the function that frees it, which may be called more than once, and after a failure.
func take(ctx context.Context, slots *semaphore.Weighted) (free func(), err error) {
	if slots.Acquire(ctx, 1) != nil {
		return func() {}, context.Cause(ctx)
	}
	return sync.OnceFunc(func() { slots.Release(1) }), nil
}
