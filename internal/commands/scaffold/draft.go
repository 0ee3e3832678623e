package scaffold

import (
	"maps"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/commands/crd"
	"github.com/rollcall/rollcall/internal/workload/fieldpath"
)

// draft is a proposed workload and its modes.
type draft struct {
	workload target.Workload
	modes    map[scenario.Mode]target.Mode
	// doubts are what a person should check, by the key in the file that each is about.
	doubts map[string]string
}

// complete reports whether the draft has the paths that every target needs.
func (d *draft) complete() bool {
	p := d.workload.Paths
	return p.Replicas != "" && (len(p.Templates) > 0 || p.Image != "" || p.Pod["containers"] != "")
}

func (a *api) draft() *draft {
	d, spec := &draft{doubts: map[string]string{}}, a.fieldsUnder("spec")
	pick := func(key string, candidates fields) fieldpath.Path {
		var others []string
		for _, other := range candidates[min(len(candidates), 1):min(len(candidates), 4)] {
			others = append(others, string(other.path))
		}
		if len(others) > 0 {
			d.doubts["workload.paths."+key] = "or " + strings.Join(others, ", ")
		}
		return candidates.first().path
	}
	p := &d.workload.Paths
	if p.Replicas = a.scaled; p.Replicas == "" {
		p.Replicas = pick("replicas", spec.named("integer", "replicas", "replicaCount", "instances", "count", "size", "clusterSize", "members"))
	}
	// An API with parts, such as a server and its proxy, has the same fields in each. The settings are those of the part that is counted.
	part, _ := split(p.Replicas)
	own := spec.where(func(f field) bool { return strings.HasPrefix(string(f.path), string(part)) })
	templates := own.where(field.isTemplate)
	for _, template := range templates.where(func(f field) bool { return f.parent == templates[0].parent }) {
		p.Templates = append(p.Templates, template.path)
	}
	if len(p.Templates) == 0 {
		d.mapPod(spec.where(func(f field) bool { return f.depth() == 1 || strings.HasPrefix(string(f.path), string(part)) }), part)
	}
	p.MaxUnavailable = pick("maxUnavailable", rolling(own.named("integer", "maxUnavailable")))
	p.MaxSurge = pick("maxSurge", rolling(own.named("integer", "maxSurge")))
	p.Partition = pick("partition", rolling(own.named("integer", "partition")))
	p.MinReadySeconds = pick("minReadySeconds", own.named("integer", "minReadySeconds"))
	p.ProgressDeadlineSeconds = pick("progressDeadlineSeconds", own.named("integer", "progressDeadlineSeconds"))
	p.StartOrdinal = pick("startOrdinal", own.named("integer", "ordinals.start"))
	p.WhenScaled = pick("whenScaled", own.named("string", "whenScaled"))
	if p.Claims = pick("claims", own.named("array", "volumeClaimTemplates")); p.Claims == "" {
		p.Claim = pick("claim", own.named("object", "volumeClaimTemplate"))
	}
	d.mapStatus(a.fieldsUnder("status"))
	d.mapModes(own)
	// An API that is modelled on a Deployment selects its pods, and has none of what a StatefulSet's ordinals bring.
	d.workload.Pods.Unnumbered = len(p.Templates) > 0 && len(own.named("object", "spec.selector")) > 0 &&
		len(own.named("string", "serviceName", "podManagementPolicy")) == 0 && a.kind.Kind != "StatefulSet"
	if d.workload.Pods.Unnumbered {
		d.doubts["workload.pods.unnumbered"] = "remove this if the pods' names end in an ordinal"
	}
	return d
}

// rolling leaves out the fields that limit something other than an update, such as a disruption budget's. Of the rest, a rolling update's come first.
func rolling(all fields) fields {
	under := func(word string) func(field) bool {
		return func(f field) bool { return strings.Contains(strings.ToLower(string(f.parent)), word) }
	}
	all = all.where(func(f field) bool { return !under("disruption")(f) && !under("pdb")(f) && !under("scale")(f) })
	return append(all.where(under("rolling")), all.where(func(f field) bool { return !under("rolling")(f) })...)
}

// mapPod serves an API that has no pod template. part is the mapping that has the replica count.
func (d *draft) mapPod(all fields, part fieldpath.Path) {
	p := &d.workload.Paths
	// What lies deeper belongs to something else, such as a sidecar.
	near := func(kind string, endings ...string) fieldpath.Path {
		for _, parent := range []fieldpath.Path{part, "spec"} {
			for _, end := range endings {
				if path := parent + "." + fieldpath.Path(end); slices.ContainsFunc(all.named(kind, end), func(f field) bool { return f.path == path }) {
					return path
				}
			}
		}
		return ""
	}
	if p.Image = near("string", "image", "imageName", "image.repository"); strings.HasSuffix(string(p.Image), ".repository") {
		p.ImageTag = near("string", "image.tag")
	}
	find := func(aliases map[string][]string) map[string]fieldpath.Path {
		found := map[string]fieldpath.Path{}
		for _, name := range slices.Sorted(maps.Keys(aliases)) {
			if path := near(crd.PodTypes(name)[0], append([]string{name}, aliases[name]...)...); path != "" {
				found[name] = path
			}
		}
		return found
	}
	p.Pod = find(map[string][]string{
		"containers": nil, "initContainers": nil, "volumes": {"extraVolumes"}, "nodeSelector": nil, "imagePullSecrets": nil, "terminationGracePeriodSeconds": nil,
	})
	if path := near("object", "podMetadata.annotations", "podAnnotations"); path != "" {
		p.Pod["annotations"] = path
	}
	if p.Pod["containers"] == "" {
		p.Container = find(map[string][]string{
			"resources": nil, "env": {"extraEnv", "extraEnvs"}, "envFrom": nil, "volumeMounts": {"extraVolumeMounts"}, "readinessProbe": nil, "command": nil,
		})
	}
}

func (d *draft) mapStatus(all fields) {
	top := all.where(func(f field) bool { return f.depth() == 1 })
	status := &d.workload.Status
	status.ObservedGeneration = top.where(func(f field) bool { return f.name == "observedGeneration" }).first().path
	status.ReadyReplicas = top.named("integer", "readyReplicas").first().path
	updated, serving := top.named("integer", "updatedReplicas").first(), top.named("integer", "availableReplicas", "readyReplicas").first()
	if replicas := d.workload.Paths.Replicas; updated.path != "" && serving.path != "" && replicas != "" {
		status.Done = map[fieldpath.Path]fieldpath.Path{updated.path: replicas, serving.path: replicas}
		if total := top.named("integer", "replicas").first(); total.path != "" {
			status.Done[total.path] = replicas
		}
		d.doubts["workload.status.done"] = "what your users wait for, to know that a rollout is complete"
	}
}

func (d *draft) mapModes(all fields) {
	// A mode is merged into the sample, so it cannot reach into a list.
	all = all.where(func(f field) bool { return !strings.Contains(string(f.path), "[") })
	d.modes = map[scenario.Mode]target.Mode{scenario.Parallel: {Set: scenario.Object{}}}
	set := func(mode scenario.Mode, f field, value string) {
		if d.modes[mode].Set == nil {
			d.modes[mode] = target.Mode{Set: scenario.Object{}}
		}
		_ = f.path.Set(d.modes[mode].Set, value)
	}
	if policy := all.named("string", "podManagementPolicy").first(); policy.path != "" {
		set(scenario.Ordered, policy, "OrderedReady")
		set(scenario.Parallel, policy, "Parallel")
	} else {
		d.doubts["modes.parallel"] = "this promises the least; write ordered if it updates as an OrderedReady StatefulSet does"
	}
	strategy := all.named("string", "updateStrategy.type", "strategy.type").first()
	choices := crd.Choices(strategy.schema)
	for _, mode := range slices.Collect(maps.Keys(d.modes)) {
		if slices.Contains(choices, "RollingUpdate") {
			set(mode, strategy, "RollingUpdate")
		}
	}
	for mode, value := range map[scenario.Mode]string{scenario.Recreate: "Recreate", scenario.OnDelete: "OnDelete"} {
		if slices.Contains(choices, value) {
			set(mode, strategy, value)
		}
	}
}
