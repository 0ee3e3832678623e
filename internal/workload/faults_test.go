package workload_test

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/workload"
	"github.com/rollcall/rollcall/internal/workload/fieldpath"
)

// operatorFile has its sample on line 6, its paths on line 7, and other keys of the workload on line 8.
func operatorFile(t *testing.T, spec, paths, more string) string {
	file := filepath.Join(t.TempDir(), "t.yaml")
	NewWithT(t).Expect(os.WriteFile(file, []byte("apiVersion: rollcall/v1\nkind: Target\nname: t\nmodes: {parallel: {}}\nworkload:\n"+
		"  object: {apiVersion: example.com/v1, kind: Cache, metadata: {name: web}, spec: {"+spec+"}}\n"+
		"  paths: {replicas: spec.replicas, "+paths+"}\n  "+more+"\n"), 0o644)).To(Succeed())
	return file
}

var catalog = sync.OnceValues(plan.Builtin)

func operator(t *testing.T, spec, paths, more, name string) *workload.Workload {
	g := NewWithT(t)
	own, err := target.Loader{Builtin: fstest.MapFS{}}.Load(operatorFile(t, spec, paths, more))
	g.Expect(err).NotTo(HaveOccurred())
	builtin, err := catalog()
	g.Expect(err).NotTo(HaveOccurred())
	i := slices.IndexFunc(builtin.Scenarios, func(s *scenario.Scenario) bool { return s.Name == name })
	return workload.New(own, builtin.Scenarios[i], scenario.Parallel, "ns", workload.Options{})
}

// withFault returns the same target's workload for an update into the fault.
func withFault(w *workload.Workload, fault scenario.Fault) *workload.Workload {
	s := &scenario.Scenario{Steps: []scenario.Step{{Apply: &scenario.Apply{Revision: "v1"}}, {Apply: &scenario.Apply{Revision: "v2", Fault: fault}}}}
	return workload.New(w.Target, s, w.Mode, "ns", workload.Options{})
}

func objectAfter(g *WithT, w *workload.Workload, step int) map[string]any {
	object, err := w.Object(w.Scenario.States()[step])
	g.Expect(err).NotTo(HaveOccurred())
	return object.Object
}

const (
	named     = "containers: [{name: cache}]"
	looseSpec = "image: spec.image, pod: {containers: spec.containers, initContainers: spec.initContainers, volumes: spec.volumes, nodeSelector: spec.nodeSelector, securityContext: spec.securityContext}"
)

func TestAFaultWorksWhereverTheAPICanExpressIt(t *testing.T) {
	for paths, faults := range map[string][]scenario.Fault{
		"":                                       nil,
		"container: {resources: spec.resources}": {scenario.Unschedulable, scenario.Oversized},
		"pod: {nodeSelector: spec.nodes}":        {scenario.UnmatchedSelector},
		"pod: {affinity: spec.affinity}":         {scenario.UnmatchedSelector},
		"container: {envFrom: spec.envFrom}":     {scenario.MissingSecret, scenario.MissingConfigMap},
		"container: {env: spec.env}":             {scenario.MissingSecret, scenario.MissingConfigMap},
		"pod: {volumes: spec.volumes}":           {scenario.MissingClaim},
		"pod: {initContainers: spec.init}":       {scenario.FailingInit},
		"container: {command: spec.command, readinessProbe: spec.probe}":       nil,
		"pod: {volumes: spec.volumes}, container: {volumeMounts: spec.mounts}": {scenario.MissingClaim, scenario.MissingSecretVolume},
		"container: {env: spec.env, command: spec.command}":                    {scenario.MissingSecret, scenario.MissingConfigMap, scenario.CrashWithoutProbe},
	} {
		g, sound := NewWithT(t), operator(t, "", "image: spec.image, "+paths, "", "rolling-update")
		faults = append(faults, scenario.BadImage)
		for _, fault := range scenario.Faults() {
			if w := withFault(sound, fault); w.Unsupported() == "" {
				g.Expect(faults).To(ContainElement(fault), paths)
			} else {
				g.Expect(faults).NotTo(ContainElement(fault), paths)
				g.Expect(w.Unsupported()).To(HavePrefix("The target has no path for what the fault %s changes: ", fault))
			}
		}
	}
}

func TestLooseFieldsMakeTheSamePodAsATemplate(t *testing.T) {
	loose := operator(t, named, looseSpec, "", "rolling-update")
	whole := operator(t, "template: {spec: {"+named+"}}", "templates: [spec.template]", "", "rolling-update")
	for _, fault := range scenario.Faults() {
		g, w := NewWithT(t), withFault(loose, fault)
		spec := objectAfter(g, w, 1)["spec"].(map[string]any)
		g.Expect(fieldpath.Path("containers[0].image").Get(spec)).To(BeNil(), "the image has a path of its own")
		g.Expect(fieldpath.Path("containers[0].image").Set(spec, spec["image"])).To(Succeed())
		data, err := yaml.Marshal(map[string]any{"metadata": map[string]any{"name": "web-0"}, "spec": spec})
		g.Expect(err).NotTo(HaveOccurred())
		pod, wanted := &corev1.Pod{}, podAfter(g, withFault(whole, fault), 1)
		g.Expect(yaml.Unmarshal(data, pod)).To(Succeed())
		wanted.Spec.TerminationGracePeriodSeconds, wanted.Spec.AutomountServiceAccountToken = nil, nil
		g.Expect(pod.Spec).To(Equal(wanted.Spec), string(fault))
		g.Expect(w.Pod(pod, time.Now())).To(HaveField("Revision", "v2+"+string(fault)))
	}
}

func TestOnlyWhatIsMappedIsWritten(t *testing.T) {
	for _, test := range []struct {
		name, spec, paths, more string
		fault                   scenario.Fault
		sound, faulty           string
	}{
		{"the sample's requests stay beside the fault's", "res: {requests: {cpu: '1'}}", "image: spec.image, container: {resources: spec.res}", "images: [db:1, db:2]",
			scenario.Unschedulable,
			"{image: 'db:1', res: {requests: {cpu: '1'}}}", "{image: 'db:2', res: {requests: {cpu: '1', memory: 1Pi}, limits: {memory: 1Pi}}}"},
		{"a repository and a tag", "", "image: spec.image.repository, imageTag: spec.image.tag", "images: ['example.com:5000/db:1']",
			scenario.BadImage,
			"{image: {repository: 'example.com:5000/db', tag: '1'}}", "{image: {repository: '127.0.0.1:1/app', tag: nope}}"},
		{"the target's bad image", "", "image: spec.image", "badImages: ['127.0.0.1:1/db:17.2']",
			scenario.BadImage,
			"{image: 'docker.io/library/busybox:1.35.0'}", "{image: '127.0.0.1:1/db:17.2'}"},
		{"single variables", "", "image: spec.image, container: {env: spec.env}", "images: [db:1]",
			scenario.MissingSecret,
			"{image: 'db:1', env: [{name: ROLLCALL_REVISION, value: v1}]}",
			"{image: 'db:1', env: [{name: ROLLCALL_REVISION, value: v2+missing-secret}, {name: ROLLCALL_VALUE, valueFrom: {secretKeyRef: {name: app-secret, key: rollcall}}}]}"},
	} {
		g, w := NewWithT(t), withFault(operator(t, test.spec, test.paths, test.more, "rolling-update"), test.fault)
		g.Expect(w.Unsupported()).To(BeEmpty(), test.name)
		for step, wanted := range []string{test.sound, test.faulty} {
			spec := objectAfter(g, w, step)["spec"].(map[string]any)
			delete(spec, "replicas")
			g.Expect(yaml.Marshal(spec)).To(MatchYAML(wanted), test.name)
		}
	}
}

func TestTheCureHasTheKeyThatPodsRead(t *testing.T) {
	for paths, data := range map[string]OmegaMatcher{"env": HaveKey("rollcall"), "envFrom": BeNil()} {
		w := operator(t, "", "image: spec.image, container: {"+paths+": spec.env}", "", "secret-appears-later")
		NewWithT(t).Expect(w.InNamespace(w.Scenario.Steps[4].Create).Object["data"]).To(data, paths)
	}
}

func TestWhatAnOperatorCannotDoIsSaid(t *testing.T) {
	for _, test := range []struct{ spec, paths, more, scenario, reason string }{
		{"", "image: spec.image", "", "missing-secret", "The target has no path for what the fault missing-secret changes: container.envFrom; or container.env."},
		{"", "image: spec.image", "", "restart-annotation", "The target has no path for what the revision v2 changes: pod.annotations."},
		{"", "image: spec.image, pod: {annotations: spec.notes}", "", "restart-annotation", ""},
		{"", "image: spec.image, container: {resources: spec.res}", "images: [db:1]", "unschedulable-resources", "Revisions differ only by image here"},
		{"", "image: spec.image, container: {env: spec.env}", "", "update-with-sidecar", "The scenario adds a container"},
		{"", "image: spec.image, container: {env: spec.env}", "", "slow-pod-keeps-its-grace", "The scenario needs pods that are slow to stop"},
		{named, looseSpec, "", "update-with-sidecar", ""},
		{named, looseSpec, "", "slow-pod-keeps-its-grace", ""},
		{named, looseSpec, "", "claims-survive-failed-rollout", "The target's API has no claim templates."},
	} {
		reason := operator(t, test.spec, test.paths, test.more, test.scenario).Unsupported()
		NewWithT(t).Expect(reason).To(HavePrefix(test.reason), "%v", test)
		NewWithT(t).Expect(reason == "").To(Equal(test.reason == ""), "%v: %s", test, reason)
	}
}

func TestAFieldThatTheAPIPrunesIsNoticed(t *testing.T) {
	for _, test := range []struct {
		spec, paths string
		pruned      fieldpath.Path
		reason      string
	}{
		{named, looseSpec, "spec.containers[0].envFrom", "The API dropped container.envFrom from spec.containers."},
		{named, looseSpec, "spec.containers[0].env", "The API dropped container.env from spec.containers."},
		{named, looseSpec, "spec.containers[0].securityContext", ""},
		{"", "templates: [spec.pod]", "spec.pod.spec", "The API dropped container.image from the pod template at spec.pod."},
		{"", "image: spec.image, imageTag: spec.tag, container: {env: spec.env}", "spec.tag", "The API dropped spec.tag, which was set to 1.36.1."},
	} {
		g, w := NewWithT(t), withFault(operator(t, test.spec, test.paths, "", "rolling-update"), scenario.MissingSecret)
		state := w.Scenario.States()[1]
		stored, err := w.Object(state)
		g.Expect(w.Dropped(state, stored), err).To(BeEmpty())
		g.Expect(test.pruned.Set(stored.Object, nil)).To(Succeed())
		g.Expect(w.Dropped(state, stored)).To(Equal(test.reason))
	}
}

func TestStorageIsOptionalInTheBadImageRollback(t *testing.T) {
	for _, test := range []struct {
		paths string
		claim fieldpath.Path
	}{{"", ""}, {"claims: spec.claims", "spec.claims[0].spec"}, {"claim: spec.claim", "spec.claim.spec"}} {
		g, w := NewWithT(t), operator(t, "", "image: spec.image, "+test.paths, "", "bad-image-rollback")
		g.Expect(w.Unsupported()).To(BeEmpty())
		g.Expect(test.claim.Get(objectAfter(g, w, 0)) != nil).To(Equal(test.claim != ""))
		w.Target.Features = []scenario.Feature{}
		g.Expect(w.Unsupported()).To(BeEmpty())
		g.Expect(test.claim.Get(objectAfter(g, w, 0))).To(BeNil(), "the target does not declare storage")
	}
}

func TestFaultyPathsAreRefused(t *testing.T) {
	for _, test := range []struct{ spec, paths, more, fault string }{
		{"", "templates: [spec]", "", ":7: spec is not a pod template, since it holds spec.replicas. A template has metadata and spec"},
		{"pod: {" + named + "}", "templates: [spec.pod]", "", "`pod: {containers: spec.pod.containers"},
		{"", "templates: [spec.template], container: {env: spec.env}", "", ":7: pod and container are for an API that has no pod template"},
		{"", "pod: {volumes: spec.volumes}", "", ":7: set either workload.paths.templates or"},
		{"", "pod: {containers: spec.containers}", "", ":7: the sample must name the application's container"},
		{"", "image: spec.image, pod: {volums: spec.volumes}", "", `:7: unknown field of a pod "volums"; did you mean "volumes"`},
		{"", "image: spec.image, pod: {env: spec.env}", "", ":7: env is a field of a container"},
		{"", "image: spec.image, pod: {resources: spec.resources}", "", "goes under workload.paths.container"},
		{"", "image: spec.image, container: {image: spec.other}", "", ":7: the image's path goes in"},
		{"", "image: spec.image, container: {env: ''}", "", "is not a field path"},
		{"env: {A: b}", "image: spec.image, container: {env: spec.env}", "", ":7: in the sample, spec.env does not have the form"},
		{"", "image: spec.image, container: {env: spec.env, envFrom: spec.env}", "", ":7: spec.env overlaps workload.paths.container.envFrom"},
		{"", "image: spec.image, imageTag: spec.image.tag", "", ":7: imageTag and image must be two"},
		{"", "image: spec.image, claim: spec.a, claims: spec.b", "", ":7: set either claims"},
		{"", "image: spec.image, imageTag: spec.tag", "images: ['example.com:5000/db']", ":8: with paths.imageTag, an image needs a tag"},
		{"", "image: spec.image", "badImages: ['db:nope']", ":8: a bad image is any name and tag at 127.0.0.1:1"},
	} {
		_, err := target.Loader{Builtin: fstest.MapFS{}}.Load(operatorFile(t, test.spec, test.paths, test.more))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(test.fault)))
	}
}
