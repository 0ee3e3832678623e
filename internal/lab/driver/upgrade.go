package driver

import (
	"context"
	"fmt"
	"strconv"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/framework/timeline"
)

// awaitsSwap is the cause of a stall.
const awaitsSwap = "the case waits for the controller's other release"

func (s *stepper) SwapController(ctx context.Context, back bool) error {
	defer s.recorder.Block(awaitsSwap)()
	barrier := s.barrier
	if back {
		barrier = s.secondBarrier
	}
	own := arrival{recorder: s.recorder, target: s.workload.Target}
	return barrier.wait(ctx, own, func(cases []arrival) error { return s.driver.swap(s.driver.group.Context(), cases, back) })
}

// swap returns once the other release has answered a canary. Until then it may be waiting for
// its leader lease, and a workload that it has yet to look at would pass for one that it leaves alone.
func (d *Driver) swap(ctx context.Context, cases []arrival, back bool) error {
	d.watcher.ExpectCRDChanges()
	err := d.supervisor.WhileDown(func() error {
		err := d.config.Swap(ctx, func() error { return d.recordSwap(ctx, cases, back) })
		if err != nil {
			// The next check of its health would blame a controller that was stopped on purpose.
			err = fmt.Errorf("changing the controller's release: %w", err)
			d.recorders.Fail(err)
		}
		return err
	})
	if err != nil {
		return err
	}
	probes, probed := errgroup.Group{}, map[*target.Target]bool{}
	for _, c := range cases {
		if !probed[c.target] {
			probed[c.target] = true
			probes.Go(func() error { return d.Probe(ctx, c.target) })
		}
	}
	if err := probes.Wait(); err != nil {
		return fmt.Errorf("after the change of the controller's release: %w", err)
	}
	return nil
}

func (d *Driver) recordSwap(ctx context.Context, cases []arrival, back bool) error {
	var version uint64
	err := d.client.Retry(ctx, "reading the pods' resource version", func(ctx context.Context) error {
		pods, err := d.client.Typed.CoreV1().Pods(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{Limit: 1})
		if err == nil {
			version, err = strconv.ParseUint(pods.ResourceVersion, 10, 64)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, c := range cases {
		swap := &timeline.Swap{Back: back}
		if c.target.Upgrade.RollsPods {
			swap.RollsPodsUpTo = version
		}
		c.recorder.Add(timeline.Entry{Swap: swap})
	}
	return nil
}
