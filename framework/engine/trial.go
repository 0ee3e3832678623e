package engine

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/framework/plan"
)

// trial is the cluster that showed the provider to work. The first group with the same gates goes on with it.
type trial struct {
	cluster clusters.Provider
	gates   map[string]bool
	began   time.Time
	// claimed is closed by the one caller that gets to use or destroy the cluster.
	claimed chan struct{}
	once    sync.Once
}

// try starts the first cluster of a site, before any result names the provider. It returns why the site is of no use.
func (r *Run) try(ctx context.Context, s *site) error {
	groups := r.group(slices.DeleteFunc(slices.Clone(r.cases), func(c plan.Case) bool { return c.Unsupported() != "" }))
	if len(groups) == 0 {
		return nil
	}
	g := slices.MinFunc(groups, func(a, b *group) int { return len(a.gates) - len(b.gates) })
	t := &trial{cluster: s.create(g.gates), gates: g.gates, began: time.Now(), claimed: make(chan struct{})}
	r.say("Starting a %s cluster, to see that it works here", s.name)
	if _, err := t.cluster.Create(ctx); err != nil {
		_ = t.cluster.Destroy(context.WithoutCancel(ctx))
		if ctx.Err() != nil || unknownGate.MatchString(err.Error()) {
			return nil //nolint:nilerr // another provider would do no better
		}
		return err
	}
	s.trial = t
	// The caller may want none of the cases, and then no group comes for the cluster.
	r.groups.Go(func() {
		select {
		case <-t.claimed:
		case <-ctx.Done():
			t.discard()
		}
	})
	return nil
}

func (t *trial) claim() (first bool) {
	if t != nil {
		t.once.Do(func() { first = true; close(t.claimed) })
	}
	return first
}

// take reports whether the caller may have the cluster. One with other gates is destroyed, to make room.
func (t *trial) take(gates map[string]bool) bool {
	if t != nil && !maps.Equal(gates, t.gates) {
		t.discard()
	}
	return t.claim()
}

func (t *trial) discard() {
	if t.claim() {
		// `rollcall clean` finds a cluster that would not go.
		_ = t.cluster.Destroy(context.Background())
	}
}
