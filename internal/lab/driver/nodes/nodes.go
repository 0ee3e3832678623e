// Package nodes leases nodes for one case from the cluster's pool, and adds, cordons, taints, relabels, drains,
// disconnects and deletes them as its steps ask.
package nodes

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/lab/driver/abort"
	"github.com/rollcall/rollcall/internal/lab/driver/apiclient"
	"github.com/rollcall/rollcall/internal/lab/driver/recorder"
	"github.com/rollcall/rollcall/internal/text/plural"
	"github.com/rollcall/rollcall/internal/workload"
	"github.com/rollcall/rollcall/internal/workload/app"
	"github.com/rollcall/rollcall/internal/workload/stepapi"
)

const waitingForLease = "the case waits for other cases to release nodes"

// Check says why a pool, which may be nil, cannot give a case the nodes that it needs. It returns nil if it can.
func Check(pool clusters.NodePool, needs workload.NodeNeeds) error {
	switch {
	case needs.Max == 0:
		return nil
	case pool == nil:
		return abort.Unsupported("the case needs nodes of its own, and Rollcall does not change this cluster's nodes")
	case needs.Max > pool.MaxNodes():
		const format = "the case needs %s of its own, and this cluster has at most %d for one case"
		return abort.Unsupported(format, plural.Of(needs.Max, "node"), pool.MaxNodes())
	}
	return nil
}

// Set is the nodes of one case. Only the goroutine that takes the case's steps may call it.
type Set struct {
	client    *apiclient.Client
	recorder  *recorder.Recorder
	namespace string

	// lease is nil until Acquire.
	lease clusters.NodeLease
	needs workload.NodeNeeds
	// joined counts the nodes that have been added so far.
	joined int
	// picked holds the node that a step last chose for each ordinal.
	picked map[int]string
	// closed holds the nodes that have been tainted or relabelled.
	closed map[string]bool
	// drains holds a function that stops each drain, by node.
	drains map[string]func()
}

// NewSet returns a set with no nodes.
func NewSet(client *apiclient.Client, r *recorder.Recorder, namespace string) *Set {
	return &Set{
		client: client, recorder: r, namespace: namespace,
		picked: map[int]string{}, closed: map[string]bool{}, drains: map[string]func(){},
	}
}

// Leased reports whether the case has nodes of its own.
func (s *Set) Leased() bool { return s.lease != nil }

// Acquire waits for a lease, and until the nodes that the case starts with take pods.
func (s *Set) Acquire(ctx context.Context, pool clusters.NodePool, needs workload.NodeNeeds) error {
	unblock := s.recorder.Block(waitingForLease)
	lease, err := pool.LeaseNodes(ctx, s.namespace, needs.Max, needs.Exclusive)
	unblock()
	if err != nil {
		return err
	}
	s.lease, s.needs = lease, needs
	for i := range needs.Initial {
		if err := s.join(ctx, app.Zone(i%needs.Zones)); err != nil {
			return err
		}
	}
	for _, name := range lease.Names()[:needs.Initial] {
		if err := s.await(ctx, name, "take pods", timeline.Node.TakesPods); err != nil {
			return err
		}
	}
	return nil
}

// Release ends the lease, if there is one. A provider that cannot take its nodes back says so in its health.
func (s *Set) Release(ctx context.Context, keep bool) {
	if s.Leased() {
		ctx, cancel := context.WithTimeout(ctx, s.client.Patience+time.Minute)
		defer cancel()
		// A provider may lend the same nodes again.
		for name := range s.closed {
			_ = s.editNode(ctx, name, s.undoClosing)
		}
		_ = s.lease.Release(ctx, keep)
	}
}

// NextName returns the name that the next node to be added will have.
func (s *Set) NextName() string {
	names := s.lease.Names()
	return names[min(s.joined, len(names)-1)]
}

// Change acts on a node, and waits until the cluster has noticed. A drain goes on until ctx ends or a step stops it.
// podsLeaveLostNodes says that the cluster will soon evict the workload's pods from an unreachable node.
func (s *Set) Change(ctx context.Context, change stepapi.NodeChange, podsLeaveLostNodes bool) error {
	name := change.Node
	switch change.Act {
	case stepapi.Add:
		return s.add(ctx, name)
	case stepapi.Cordon:
		s.stopDrain(name)
		return s.setCordon(ctx, name, true)
	case stepapi.Taint, stepapi.Relabel:
		return s.close(ctx, name, change.Act)
	case stepapi.Uncordon:
		s.stopDrain(name)
		if err := s.open(ctx, name); err != nil {
			return err
		}
		return s.setCordon(ctx, name, false)
	case stepapi.Drain:
		if err := s.setCordon(ctx, name, true); err != nil {
			return err
		}
		return s.startDrain(ctx, name)
	case stepapi.Lose:
		return s.lose(ctx, name, podsLeaveLostNodes)
	case stepapi.Restore:
		return s.restore(ctx, name)
	case stepapi.Remove:
		return s.remove(ctx, name)
	}
	return fmt.Errorf("the driver cannot %s a node", change.Act)
}

func (s *Set) add(ctx context.Context, name string) error {
	if s.joined == len(s.lease.Names()) {
		return abort.Unsupported("the case adds more nodes than the %d that were reserved for it", s.joined)
	}
	if err := s.join(ctx, s.emptiestZone()); err != nil {
		return err
	}
	return s.await(ctx, name, "take pods", timeline.Node.TakesPods)
}

// emptiestZone returns the zone with fewest nodes that take pods.
func (s *Set) emptiestZone() string {
	usable := map[string]int{}
	for zone := range s.needs.Zones {
		usable[app.Zone(zone)] = 0
	}
	s.recorder.Read(func(state *recorder.State) {
		for _, node := range state.Nodes {
			if node.TakesPods() {
				usable[node.Zone]++
			}
		}
	})
	return slices.MinFunc(slices.Sorted(maps.Keys(usable)), func(a, b string) int { return usable[a] - usable[b] })
}

func (s *Set) join(ctx context.Context, zone string) error {
	name := s.lease.Names()[s.joined]
	s.joined++
	labels := map[string]string{app.PoolLabel(s.namespace): "true"}
	if s.needs.Exclusive {
		labels[corev1.LabelTopologyZone] = zone
	}
	return s.client.Retry(ctx, "adding the node "+name, func(ctx context.Context) error {
		return s.lease.Join(ctx, name, labels)
	})
}

func (s *Set) setCordon(ctx context.Context, name string, cordoned bool) error {
	patch := fmt.Appendf(nil, `{"spec":{"unschedulable":%t}}`, cordoned)
	err := s.client.Retry(ctx, "cordoning "+name, func(ctx context.Context) error {
		_, err := s.client.Typed.CoreV1().Nodes().Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
		return err
	})
	if err != nil {
		return err
	}
	return s.await(ctx, name, "be cordoned or uncordoned", func(node timeline.Node) bool { return node.Cordoned == cordoned })
}

func (s *Set) disconnect(ctx context.Context, name string) error {
	return s.client.Retry(ctx, "disconnecting "+name, func(ctx context.Context) error {
		return s.lease.Disconnect(ctx, name)
	})
}

// lose returns once the cluster has done all that it will about the node.
func (s *Set) lose(ctx context.Context, name string, podsLeave bool) error {
	if err := s.disconnect(ctx, name); err != nil {
		return err
	}
	unchanged := func(pod timeline.Pod) bool { return pod.Node == name && (pod.Ready || podsLeave && pod.Live()) }
	return s.recorder.AwaitCluster(ctx, "the cluster to mark "+name+" unreachable", func(state *recorder.State) bool {
		return state.Nodes[name].Unreachable && !slices.ContainsFunc(state.Pods(), unchanged)
	})
}

func (s *Set) restore(ctx context.Context, name string) error {
	err := s.client.Retry(ctx, "reconnecting "+name, func(ctx context.Context) error {
		return s.lease.Reconnect(ctx, name)
	})
	if err != nil {
		return err
	}
	return s.await(ctx, name, "be Ready", func(node timeline.Node) bool { return !node.Unready })
}

func (s *Set) remove(ctx context.Context, name string) error {
	s.stopDrain(name)
	if err := s.disconnect(ctx, name); err != nil {
		return err
	}
	err := s.client.Retry(ctx, "deleting "+name, func(ctx context.Context) error {
		return ctrlclient.IgnoreNotFound(s.client.Typed.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{}))
	})
	if err != nil {
		return err
	}
	return s.await(ctx, name, "be deleted", func(node timeline.Node) bool { return node.Gone })
}

func (s *Set) await(ctx context.Context, name, what string, done func(timeline.Node) bool) error {
	return s.recorder.AwaitCluster(ctx, fmt.Sprintf("the node %s to %s", name, what), func(state *recorder.State) bool {
		node, seen := state.Nodes[name]
		return seen && done(node)
	})
}
