package scenario_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/text/names"
	"github.com/rollcall/rollcall/internal/workload/stepapi"
)

// played is what one step does: how it describes itself, its calls on the cluster, and its lines of the reproduction.
type played struct {
	text          string
	calls, script []string
}

// play takes the last of the steps. It also holds that step to what every step owes:
// one mark before any change, and the right to each request among its needs.
func play(g *WithT, steps string) played {
	s, err := read("parallel", steps+"; "+settles)
	g.Expect(err).NotTo(HaveOccurred())
	index := len(s.Steps) - 2
	step, cluster, script := s.StepAt(index), &fakeCluster{}, &fakeScript{replicas: s.States()[index].Replicas}
	g.Expect(step.Act(context.Background(), cluster)).To(Succeed(), steps)
	g.Expect(cluster.calls[0]).To(HavePrefix("record"), steps)
	g.Expect(cluster.calls[1:]).NotTo(ContainElement(HavePrefix("record")), steps)
	g.Expect(step.Needs().Rights).To(ConsistOf(cluster.rights), steps)
	step.Reproduce(script)
	return played{s.Steps[index].String(), cluster.calls, script.lines}
}

func TestWhatEachStepDoes(t *testing.T) {
	const (
		needsTap = "echo 'kubectl cannot take this step. Use rerun.sh.'"
		stored   = "apply: {revision: v1, storage: true}; "
		deletion = `delete pods web-1 {"apiVersion":"v1","kind":"DeleteOptions","preconditions":{"uid":"pod1"}}`
	)
	for steps, wanted := range map[string]played{
		"apply: {revision: v1, fault: crashloop, replicas: 2}": {"apply v1+crashloop replicas=2",
			[]string{`record {"Applies":true}`, "apply the workload"}, []string{"k apply -f workload.yaml"}},
		threeUp + "deleteWorkload: true": {"delete the workload",
			[]string{`record {"DeletesWorkload":true,"Expect":"converged","Removes":["claim0","claim1","claim2","pod0","pod1","pod2"]}`, "delete the workload"},
			[]string{"k delete -- StatefulSet.apps/web", "await converged 0 0 TOKEN"}},
		threeUp + "apply: {revision: v2, partition: 1, minReadySeconds: 2}; " + converges: {"expect converged",
			[]string{`record {"Expect":"converged"}`}, []string{"await converged 6 4 TOKEN", "sleep 2"}},
		stalled + "expectPod: {ordinal: 2, state: unready, revision: v2}": {"expect pod 2 unready on v2",
			[]string{`record {"Expect":"pod","Pod":{"ordinal":2,"revision":"v2+bad-image","state":"unready"}}`}, []string{"await pod_is 2 unready TOKEN"}},
		threeUp + "wait: deadline": {"wait deadline", []string{`record {"Expect":"elapsed","Wait":30000000000}`}, []string{"sleep 30"}},
		threeUp + "crashAfter: {verb: delete, resource: pods, number: 2}": {"crash after delete pods number 2",
			[]string{"record {}", "disturb {By: Verb:delete Resource:pods Number:2 Refuse:0 Hold:false Restart:true}"}, []string{needsTap}},
		threeUp + "failWrite: {by: controller, verb: create, resource: pods, with: conflict}": {"fail create pods number 1 by controller with conflict",
			[]string{"record {}", "disturb {By:controller Verb:create Resource:pods Number:1 Refuse:409 Hold:false Restart:false}"}, []string{needsTap}},
		threeUp + "holdWatch: {resource: pods, restart: true}": {"restart with an older view of pods",
			[]string{"record {}", "disturb {By: Verb: Resource:pods Number:0 Refuse:0 Hold:true Restart:true}"}, []string{needsTap}},
		threeUp + "deletePod: 1": {"delete pod 1",
			[]string{`record {"Expect":"gone","Removes":["pod1"]}`, deletion, "await web-1 to end"}, []string{"pod=web-1", `k delete pod "$pod"`}},
		threeUp + "evictPod: 1": {"evict pod 1",
			[]string{`record {"Expect":"gone","Removes":["pod1"]}`, `create pods/eviction web-1 {"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":"web-1"},` +
				`"deleteOptions":{"apiVersion":"v1","kind":"DeleteOptions","preconditions":{"uid":"pod1"}}}`, "await web-1 to end"},
			[]string{"pod=web-1", `echo "{\"apiVersion\":\"policy/v1\",\"kind\":\"Eviction\",\"metadata\":{\"name\":\"$pod\"}}" |`,
				`  kubectl create --raw "/api/v1/namespaces/$namespace/pods/$pod/eviction" -f -`}},
		threeUp + "endPod: 1": {"end pod 1",
			[]string{`record {"Removes":["pod1"]}`, `patch pods/status web-1 {"metadata":{"uid":"pod1"},"status":{"phase":"Succeeded"}}`, "await web-1 to end"},
			[]string{"pod=web-1", `k patch pod "$pod" --subresource=status --type=merge --patch '{"status":{"phase":"Succeeded"}}'`}},
		threeUp + "holdPod: 1": {"hold pod 1",
			[]string{`record {"Removes":["pod1"]}`, `patch pods web-1 {"metadata":{"finalizers":["rollcall.test/hold"]}}`, deletion, "await web-1 to end"},
			[]string{"pod=web-1", "held1=$pod", `k patch pod "$pod" --patch '{"metadata":{"finalizers":["rollcall.test/hold"]}}'`, `k delete pod "$pod" --wait=false`}},
		threeUp + "holdPod: 1; releasePod: 1": {"release pod 1",
			[]string{`record {"Expect":"gone","Removes":["pod1"]}`, `patch pods web-1 {"metadata":{"$deleteFromPrimitiveList/finalizers":["rollcall.test/hold"]}}`},
			[]string{`k patch pod "$held1" --patch '{"metadata":{"$deleteFromPrimitiveList/finalizers":["rollcall.test/hold"]}}'`}},
		stored + "deleteClaim: 1": {"delete the claim of pod 1",
			[]string{`record {"Removes":["claim1"]}`, `delete persistentvolumeclaims data-web-1 {"apiVersion":"v1","kind":"DeleteOptions","preconditions":{"uid":"claim1"}}`, "await data-web-1 to go"},
			[]string{"pod=web-1", `k delete "$(k get pvc --output name | grep -e "-$pod\$" | sed -n 1p)"`}},
		stored + "create: " + secret: {"create Secret app-secret",
			[]string{`record {"Creates":{"kind":"Secret","name":"app-secret"}}`, "create Secret"}, []string{"k apply -f Secret.yaml"}},
		stored + "update: " + secret: {"update Secret app-secret",
			[]string{`record {"Creates":{"kind":"Secret","name":"app-secret"}}`, "update Secret"},
			[]string{"k patch --type=merge --patch-file Secret.yaml -- Secret app-secret"}},
		stored + "delete: {kind: Pod, name: web-2}": {"delete Pod web-2",
			[]string{`record {"Deletes":{"kind":"Pod","name":"web-2"},"Removes":["pod2"]}`, "delete Pod web-2"}, []string{"k delete -- Pod web-2"}},
		stored + "setQuota: 2": {"set the quota of pods to 2", []string{`record {"Quota":2}`, "set the quota to 2"}, []string{"k apply -f quota-2.yaml"}},
		threeUp + "autoscale: 5": {"autoscale to 5", []string{`record {"Applies":true}`, "autoscale"},
			[]string{"k delete horizontalpodautoscalers --all", "k autoscale --min 5 --max 5 -- StatefulSet.apps/web"}},
		threeUp + "refusePods: true": {"refuse pods", []string{"record {}", "refuse pods: true"},
			[]string{"k apply -f ValidatingWebhookConfiguration.yaml", "sleep 1"}},
		threeUp + "refusePods: true; admitPods: true": {"admit pods", []string{`record {"AdmitsPods":true}`, "refuse pods: false"},
			[]string{"k delete -- ValidatingWebhookConfiguration repro"}},
		threeUp + "expectAlways: {available: 2, revisions: 1}": {"expect always available=2 revisions=1",
			[]string{`record {"Expect":"within-bounds"}`, "follow the revisions"}, []string{"follow controllerrevisions", "follow replicasets"}},
		"apply: {revision: v1, readinessProbe: true}; unreadyPod: 1": {"make pod 1 unready",
			[]string{"record {}", `patch pods web-1 {"metadata":{"uid":"pod1","annotations":{"rollcall.test/unready":"true"}}}`, "await web-1 to turn unready"},
			[]string{"pod=web-1", `k annotate pod "$pod" rollcall.test/unready=true`, `k wait "pod/$pod" --for=condition=Ready=False`}},
		stored + "restartController: true": {"restart the controller",
			[]string{"record {}", "restart the controller"}, []string{"echo 'Restart the controller, then press Enter.'", "read -r _"}},
	} {
		g := NewWithT(t)
		g.Expect(play(g, steps)).To(Equal(wanted), steps)
	}
}

func TestAStepThatDoesNotDoOneThingIsNeverTaken(t *testing.T) {
	g := NewWithT(t)
	s := &scenario.Scenario{Steps: []scenario.Step{{Apply: &scenario.Apply{Revision: "v1"}}, {DeletePod: new(0), Expect: scenario.Converged}, {}}}
	g.Expect(s.CheckSteps()).To(MatchError("steps.1: a step does exactly one thing, and this one does 2"))
	g.Expect(s.Steps[1].String()).To(Equal("delete pod 0 and expect converged"))
	for index := 1; index < len(s.Steps); index++ {
		cluster := &fakeCluster{}
		g.Expect(s.StepAt(index).Act(t.Context(), cluster)).To(MatchError(HavePrefix("a step does exactly one thing")))
		g.Expect(cluster.calls).To(BeEmpty())
	}
}

func TestStepsInCodeMayEndInAnyStep(t *testing.T) {
	g := NewWithT(t)
	s := &scenario.Scenario{Steps: []scenario.Step{{Apply: &scenario.Apply{Revision: "v1"}}, {DeletePod: new(2)}}}
	g.Expect(s.CheckSteps()).To(Succeed())
	s.Workload.Replicas = new(2)
	g.Expect(s.CheckSteps()).To(MatchError(HavePrefix("steps.1.deletePod: no pod has ordinal 2")))
	s.Workload.Replicas = new(-1)
	g.Expect(s.CheckSteps()).To(MatchError(HavePrefix("workload.replicas: replicas must be between")))
}

func TestTheDocsNameEachStepAndFault(t *testing.T) {
	g := NewWithT(t)
	page, err := os.ReadFile("../../docs/scenario-files.md")
	g.Expect(err).NotTo(HaveOccurred())
	for _, kind := range scenario.StepKinds() {
		g.Expect(strings.Contains(string(page), "`"+kind.Key+": ")).To(BeTrue(), "docs/scenario-files.md lacks the step %s", kind.Key)
	}
	for _, fault := range scenario.Faults() {
		g.Expect(strings.Contains(string(page), "`"+string(fault)+"`")).To(BeTrue(), "docs/scenario-files.md lacks the fault %s", fault)
	}
}

// fakeCluster has three pods with a claim each, and notes the calls that it gets. A request ends the object that it names.
type fakeCluster struct {
	calls, ended []string
	rights       []stepapi.Right
}

func (c *fakeCluster) note(format string, args ...any) error {
	c.calls = append(c.calls, fmt.Sprintf(format, args...))
	return nil
}

func (c *fakeCluster) Objects() stepapi.Objects {
	now := stepapi.Objects{Claims: map[string]stepapi.Claim{}}
	for i := range 3 {
		pod, claim := fmt.Sprint("web-", i), fmt.Sprint("data-web-", i)
		live := !slices.Contains(c.ended, pod)
		now.Pods = append(now.Pods, stepapi.Pod{Name: pod, UID: fmt.Sprint("pod", i), Live: live, Ready: live, Claims: []string{"shared", claim}})
		now.Claims[claim] = stepapi.Claim{UID: fmt.Sprint("claim", i), Gone: slices.Contains(c.ended, claim)}
	}
	return now
}

// Await notes only a wait that a request has ended.
func (c *fakeCluster) Await(_ context.Context, what string, done func(stepapi.Objects) bool) error {
	switch {
	case done(new(fakeCluster).Objects()):
		return nil
	case done(c.Objects()):
		return c.note("await %s", what)
	}
	return errors.New("waited in vain for " + what)
}

// Record notes the fields that are set.
func (c *fakeCluster) Record(mark stepapi.Entry) error {
	var fields map[string]any
	data, _ := json.Marshal(mark)
	err := json.Unmarshal(data, &fields)
	maps.DeleteFunc(fields, func(_ string, value any) bool { return value == nil || reflect.ValueOf(value).IsZero() })
	data, _ = json.Marshal(fields)
	return errors.Join(err, c.note("record %s", data))
}

func (c *fakeCluster) Send(_ context.Context, r stepapi.Request) error {
	c.ended, c.rights = append(c.ended, r.Name), append(c.rights, r.Right)
	return c.note("%s %s %s %s", r.Verb, r.Resource, r.Name, r.Body)
}

func (c *fakeCluster) Pick(_ context.Context, ordinal int) ([]stepapi.Pod, error) {
	return c.Picked(ordinal), nil
}
func (c *fakeCluster) Picked(ordinal int) []stepapi.Pod { return c.Objects().Pods[ordinal : ordinal+1] }
func (c *fakeCluster) NextNodeName() string             { return "spare" }
func (c *fakeCluster) PickNode(_ context.Context, ordinal int) (string, error) {
	return fmt.Sprint("node-", ordinal), nil
}
func (c *fakeCluster) ChangeNode(_ context.Context, change stepapi.NodeChange) error {
	return c.note("%s %s", change.Act, change.Node)
}
func (c *fakeCluster) Deadline() time.Duration               { return 30 * time.Second }
func (c *fakeCluster) ApplyWorkload(context.Context) error   { return c.note("apply the workload") }
func (c *fakeCluster) DeleteWorkload(context.Context) error  { return c.note("delete the workload") }
func (c *fakeCluster) Autoscale(context.Context) error       { return c.note("autoscale") }
func (c *fakeCluster) FollowRevisions(context.Context) error { return c.note("follow the revisions") }
func (c *fakeCluster) RefusePods(_ context.Context, refuse bool) error {
	return c.note("refuse pods: %t", refuse)
}
func (c *fakeCluster) RestartController(context.Context) error {
	return c.note("restart the controller")
}
func (c *fakeCluster) SwapController(_ context.Context, back bool) error {
	return c.note("swap the controller, back %t", back)
}
func (c *fakeCluster) Disturb(_ context.Context, d stepapi.Disturbance) error {
	return c.note("disturb %+v", d)
}
func (c *fakeCluster) SetQuota(_ context.Context, n int) error {
	return c.note("set the quota to %d", n)
}
func (c *fakeCluster) Delete(_ context.Context, n stepapi.ObjectName) error {
	return c.note("delete %v", n)
}
func (c *fakeCluster) Create(_ context.Context, o map[string]any) error {
	return c.note("create %s", o["kind"])
}
func (c *fakeCluster) Update(_ context.Context, o map[string]any) error {
	return c.note("update %s", o["kind"])
}

// fakeScript is that of a target whose replicas have two pods each.
type fakeScript struct {
	lines    []string
	replicas int
}

func (s *fakeScript) Facts() stepapi.Facts {
	return stepapi.Facts{Namespace: "repro", Workload: []string{"StatefulSet.apps/web"}, Token: "TOKEN", Replicas: s.replicas, PodsPerReplica: 2, Quiet: 5 * time.Second, Deadline: 30 * time.Second}
}

func (s *fakeScript) Line(format string, args ...any) {
	s.lines = append(s.lines, fmt.Sprintf(format, args...))
}
func (s *fakeScript) Command(words ...string)      { s.Line("%s", names.Command(words...)) }
func (s *fakeScript) Pick(ordinal int)             { s.Line("pod=web-%d", ordinal) }
func (s *fakeScript) PickNode(ordinal int)         { s.Line("node=node-%d", ordinal) }
func (s *fakeScript) Save(o map[string]any) string { return fmt.Sprint(o["kind"], ".yaml") }
func (s *fakeScript) SaveWorkload() string         { return "workload.yaml" }
func (s *fakeScript) SaveQuota(n int) string       { return fmt.Sprintf("quota-%d.yaml", n) }
