package install

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/lab/install/manifests"
)

const (
	earlierImage = "localhost/rollcall/controller:earlier"
	// fieldOwner applies both releases, so a field that the next one lacks is removed, and one that the controller wrote stays.
	fieldOwner = client.FieldOwner("rollcall")
)

// StartAs has the installation begin with an earlier release, until Swap. It comes before Start, and only for a throwaway cluster.
func (i *Installation) StartAs(earlier *Installation) {
	i.release, i.other = earlier.release, new(i.release)
	i.imageTag = earlierImage
}

// Swap installs the other release over the one that runs. That one goes on serving its webhooks while the manifests
// are applied, as it does for a user. Swap then stops it, calls whileStopped, and starts the other's program.
func (i *Installation) Swap(ctx context.Context, whileStopped func() error) (err error) {
	program := i.Program.(*swappable)
	outgoing, stop := program.current.Load().Program, i.stop
	i.stopOutgoing = sync.OnceValue(func() error {
		stop()
		if pod, isPod := outgoing.(*podProgram); isPod {
			if err := pod.remove(ctx); err != nil {
				return err
			}
		}
		return whileStopped()
	})
	i.release, *i.other = *i.other, i.release
	// A new pod would find none of the old one's files either.
	if i.dir, err = os.MkdirTemp(i.dir, "release"); err != nil {
		return err
	}
	// An earlier start has left this cluster's addresses in them.
	if err := i.loadManifests(ctx, i.core.Discovery()); err != nil {
		return err
	}
	if err := i.startRelease(ctx); err != nil {
		return err
	}
	started := program.current.Load()
	program.current.Store(&running{Program: started.Program, log: started.Follow()})
	return nil
}

// applyOver applies an object that the other release may have made.
func (i *Installation) applyOver(ctx context.Context, object *unstructured.Unstructured) error {
	writesItsAddress := !i.asPod() && i.spec.Certificates == target.SelfManaged && len(webhooksOf([]*unstructured.Unstructured{object})) > 0
	if writesItsAddress {
		// On the host the controller has put a URL in place of the manifest's Service, and a webhook cannot have both.
		stored := object.DeepCopy()
		if err := i.client.Get(ctx, client.ObjectKeyFromObject(object), stored); err == nil {
			object.SetResourceVersion(stored.GetResourceVersion())
			return i.client.Update(ctx, object)
		} else if !apierrors.IsNotFound(err) {
			return err
		}
	}
	return i.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), fieldOwner, client.ForceOwnership)
}

// prune removes what only the other release had, as Helm does. Like Helm, it spares the kinds that hold data.
func (i *Installation) prune(ctx context.Context, wanted []*unstructured.Unstructured) error {
	for _, object := range i.applied {
		isSame := func(other *unstructured.Unstructured) bool {
			// An object that names no namespace gets one as it is applied.
			sameNamespace := other.GetNamespace() == "" || other.GetNamespace() == object.GetNamespace()
			return sameNamespace && describe(other) == describe(object)
		}
		holdsData := slices.Contains([]string{manifests.CRDKind, "Namespace", "PersistentVolumeClaim"}, object.GetKind())
		if holdsData || slices.ContainsFunc(wanted, isSame) {
			continue
		}
		if err := client.IgnoreNotFound(i.client.Delete(ctx, object)); err != nil {
			return fmt.Errorf("removing %s: %w", describe(object), err)
		}
	}
	i.applied = wanted
	return nil
}

func (i *Installation) setProgram(program clusters.Program) {
	if i.other == nil {
		i.Program = program
		return
	}
	if i.Program == nil {
		i.Program = &swappable{}
	}
	i.Program.(*swappable).current.Store(&running{Program: program})
}

// swappable is whichever release of the controller runs.
type swappable struct{ current atomic.Pointer[running] }

type running struct {
	clusters.Program
	// log is what it has logged since it was swapped in. It is nil for the first.
	log clusters.Log
}

func (s *swappable) Health(ctx context.Context) error  { return s.current.Load().Health(ctx) }
func (s *swappable) Restart(ctx context.Context) error { return s.current.Load().Restart(ctx) }

// Follow leaves a release behind once another has been swapped in, since a pod's log goes with the pod.
func (s *swappable) Follow() clusters.Log {
	followed := s.current.Load()
	log := followed.Follow()
	return func(ctx context.Context) ([]byte, error) {
		if now := s.current.Load(); now != followed && now.log != nil {
			return now.log(ctx)
		}
		return log(ctx)
	}
}
