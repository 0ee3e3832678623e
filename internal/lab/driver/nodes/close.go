package nodes

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/workload/app"
	"github.com/rollcall/rollcall/internal/workload/stepapi"
)

// close keeps the workload's new pods off a node, by a taint or by a label.
func (s *Set) close(ctx context.Context, name string, act stepapi.NodeAct) error {
	s.closed[name] = true
	err := s.editNode(ctx, name, func(node *corev1.Node) {
		s.undoClosing(node)
		if act == stepapi.Taint {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: app.ClosedTaint, Effect: corev1.TaintEffectNoSchedule})
		} else {
			// The label stays, since it is also what ties the node to its case.
			node.Labels[app.PoolLabel(s.namespace)] = "false"
		}
	})
	if err != nil {
		return err
	}
	return s.await(ctx, name, "be tainted or relabelled", timeline.Node.Closed)
}

// open undoes close, if a step has done that.
func (s *Set) open(ctx context.Context, name string) error {
	if !s.closed[name] {
		return nil
	}
	if err := s.editNode(ctx, name, s.undoClosing); err != nil {
		return err
	}
	delete(s.closed, name)
	return s.await(ctx, name, "be open again", func(node timeline.Node) bool { return !node.Closed() })
}

func (s *Set) undoClosing(node *corev1.Node) {
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == app.ClosedTaint })
	node.Labels[app.PoolLabel(s.namespace)] = "true"
}

// editNode reads the node first, since a patch of its taints would undo those that the cluster has added.
func (s *Set) editNode(ctx context.Context, name string, edit func(*corev1.Node)) error {
	nodes := s.client.Typed.CoreV1().Nodes()
	return s.client.Retry(ctx, "changing "+name, func(ctx context.Context) error {
		node, err := nodes.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return ctrlclient.IgnoreNotFound(err)
		}
		edit(node)
		_, err = nodes.Update(ctx, node, metav1.UpdateOptions{})
		return err
	})
}
