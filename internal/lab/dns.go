package lab

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rollcall/rollcall/internal/host/await"
	"github.com/rollcall/rollcall/internal/host/process"
)

// awaitDNS keeps a real application from starting on a new cluster whose names do not resolve yet.
func (l *Lab) awaitDNS(ctx context.Context) error {
	if traits := l.config.Source.Traits; !l.config.Target.NeedsRealPods() || !traits.RunsPods || traits.UserOwned {
		return nil
	}
	api, err := client.New(l.cluster.KubernetesRestConfig(), client.Options{})
	if err != nil {
		return err
	}
	return await.Ready(ctx, process.StartLimit, "the cluster's DNS", func(ctx context.Context) error {
		var dns appsv1.Deployment
		if err := api.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "coredns"}, &dns); err != nil {
			// A cluster that has other DNS, or none, gives nothing to wait for.
			return client.IgnoreNotFound(err)
		}
		if dns.Status.ReadyReplicas == 0 {
			return errors.New("no pod of CoreDNS is Ready")
		}
		return nil
	})
}
