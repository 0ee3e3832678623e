package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/host/capability"
	"github.com/rollcall/rollcall/internal/host/rights"
	"github.com/rollcall/rollcall/internal/lab/driver"
	"github.com/rollcall/rollcall/internal/lab/driver/abort"
	"github.com/rollcall/rollcall/internal/lab/install"
	"github.com/rollcall/rollcall/internal/workload"
)

// preflight finds in seconds what an existing cluster lacks, which a case would otherwise wait minutes for.
type preflight struct {
	cluster  *capability.Cluster
	workload workload.Options
	// classes holds a function for each storage class, which checks it once.
	classes sync.Map
}

// newPreflight checks that the cluster fits, before anything is made on it.
func newPreflight(ctx context.Context, access *rest.Config, config Config) (*preflight, error) {
	client, err := kubernetes.NewForConfig(access)
	if err != nil {
		return nil, err
	}
	p := &preflight{cluster: &capability.Cluster{Client: client, Host: access.Host}, workload: config.Workload}
	return p, p.checkCluster(ctx, Gates(config.Target, config.Gates))
}

func (p *preflight) checkRights(ctx context.Context, wanted ...rights.Right) error {
	return rights.CheckForRun(ctx, p.cluster.Client, p.cluster.Host, wanted...)
}

func (p *preflight) checkCluster(ctx context.Context, gates map[string]bool) error {
	if err := p.cluster.CheckPermissions(ctx, capability.Permissions()...); err != nil {
		return err
	}
	if err := p.checkRights(ctx, rights.Right{Verb: "patch", Resource: "configmaps", Name: "heartbeat"}); err != nil {
		return err
	}
	if lack := p.cluster.LacksGates(ctx, gates); lack != "" {
		return abort.Unsupported("%s", lack)
	}
	return nil
}

func (p *preflight) checkAPI(ctx context.Context, t *target.Target) error {
	objects := t.Workload.Object.Items()
	parts := len(objects)
	if t.Queue != nil {
		objects = append(objects, t.Queue.Objects...)
	}
	for i, object := range objects {
		kind := object.Unstructured().GroupVersionKind()
		resource, err := p.cluster.Resource(kind)
		if err == nil && resource == "" {
			return abort.Unsupported("the cluster does not serve %s in %s. Install the controller, or give --install", kind.Kind, kind.GroupVersion())
		}
		permission := capability.Permission{Group: kind.Group, Resource: resource, Verbs: capability.WorkloadVerbs()}
		if i >= parts {
			permission.Verbs = []string{"create"}
		}
		if err = cmp.Or(err, p.cluster.CheckPermissions(ctx, permission)); err != nil {
			return err
		}
	}
	return nil
}

// probe waits for the canary of a controller that the cluster should have already.
func (p *preflight) probe(ctx context.Context, d *driver.Driver, t *target.Target) error {
	// A built-in controller has no API whose absence would show. Without a pod it may still run elsewhere, so it gets a short try.
	const shortTry = 10 * time.Second
	absent, err := install.LacksBuiltinPod(ctx, p.cluster.Client, t.Controller)
	if err != nil {
		return err
	}
	if absent {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, shortTry)
		defer cancel()
	}
	switch err := d.Probe(ctx, t); {
	case err == nil:
		return nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return abort.Unsupported("the cluster has no pod of rollcall-%s, and nothing did its work within %s. Install the controller, or give --install", t.Controller.Builtin, shortTry)
	default:
		return fmt.Errorf("%s Rollcall did not start the controller: see that the cluster's own is running, or give --install", abort.Reason(err))
	}
}

// checkCase checks the rights and the storage that only some scenarios need.
func (p *preflight) checkCase(ctx context.Context, c plan.Case) error {
	w := workload.New(c.Target, c.Scenario, c.Mode, "", p.workload)
	var wanted []rights.Right
	if c.Target.Client != nil {
		wanted = []rights.Right{
			{Verb: "create", Resource: "pods"}, {Verb: "get", Resource: "pods"}, {Verb: "get", Resource: "pods/log"},
			{Verb: "create", Resource: "pods/exec"}, {Verb: "get", Resource: "pods/exec"},
		}
		if c.Target.Client.Secret != "" {
			wanted = append(wanted, rights.Right{Verb: "get", Resource: "secrets"}, rights.Right{Verb: "create", Resource: "secrets"})
		}
	}
	var claims []any
	for i, state := range c.Scenario.States() {
		needs := c.Scenario.StepAt(i).Needs()
		for _, right := range needs.Rights {
			wanted = append(wanted, rights.Right{Verb: right.Verb, Resource: right.Resource})
		}
		if needs.Applies {
			// A workload that cannot be rendered is the case's to report.
			if object, err := w.Object(state); err == nil && c.Target.Workload.Paths.Claims != "" {
				templates, _ := c.Target.Workload.Paths.Claims.Get(object.Object).([]any)
				claims = append(claims, templates...)
			}
		}
		if needs.Creates != nil {
			object := w.InNamespace(needs.Creates)
			kind := object.GroupVersionKind()
			if resource, _ := p.cluster.Resource(kind); resource != "" {
				wanted = append(wanted, rights.Right{Verb: "create", Group: kind.Group, Resource: resource})
			}
			if kind == corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim") {
				claims = append(claims, object.Object)
			}
		}
	}
	return cmp.Or(p.checkRights(ctx, wanted...), p.checkClaims(ctx, claims))
}

func (p *preflight) checkClaims(ctx context.Context, claims []any) error {
	for _, claim := range claims {
		fields, _ := claim.(map[string]any)
		class, named, _ := unstructured.NestedString(fields, "spec", "storageClassName")
		if named && class == "" {
			continue // it asks for a volume that has no class
		}
		check, _ := p.classes.LoadOrStore(class, sync.OnceValue(func() error { return p.cluster.CheckStorageClass(ctx, class) }))
		if err := check.(func() error)(); err != nil {
			return err
		}
	}
	return nil
}
