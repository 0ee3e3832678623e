package workload_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/workload"
	"github.com/rollcall/rollcall/internal/workload/fieldpath"
)

func TestARealApplicationKeepsRunningUnderItsFaults(t *testing.T) {
	const (
		whole     = "templates: [spec.template]"
		imageOnly = "image: spec.image"
		ownImages = "images: [db:1, db:2]\n  crashingImages: [db:3]\ntalksToPods: true"
	)
	g := NewWithT(t)
	container := func(w *workload.Workload, step int, field fieldpath.Path) any {
		return ("spec.template.spec.containers[0]." + field).Get(objectAfter(g, w, step))
	}

	crashing := operator(t, "", imageOnly, ownImages, "crashloop-rollback")
	g.Expect(crashing.Unsupported()).To(BeEmpty())
	g.Expect(objectAfter(g, crashing, 2)).To(HaveKeyWithValue("spec", HaveKeyWithValue("image", "db:3")))

	oneCrashing := operator(t, "", whole, ownImages, "crashloop-max-unavailable")
	g.Expect(container(oneCrashing, 0, "image")).To(Equal("db:1"))
	g.Expect(container(oneCrashing, 0, "command")).To(BeNil())
	g.Expect(fieldpath.Path("spec.template.spec.initContainers[0].env[name=ROLLCALL_ORDINALS].value").Get(objectAfter(g, oneCrashing, 0))).To(Equal("0"))

	unready := withFault(oneCrashing, scenario.FailingReadiness)
	g.Expect(container(unready, 1, "image")).To(Equal("db:2"))
	g.Expect(container(unready, 1, "readinessProbe.tcpSocket.port")).To(BeEquivalentTo(1))

	noInitContainers := operator(t, named, "pod: {containers: spec.containers}", ownImages, "crashloop-max-unavailable")
	g.Expect(noInitContainers.Unsupported()).To(ContainSubstring("the others must run the real one"))
}

func TestAScenarioKeepsToTheApplicationsReplicas(t *testing.T) {
	g := NewWithT(t)
	lack := func(name string) string {
		return operator(t, "", "templates: [spec.template]", "replicas: {min: 2, max: 3}", name).Unsupported()
	}
	g.Expect(lack("rolling-update")).To(BeEmpty())
	g.Expect(lack("deleted-workload-goes")).To(BeEmpty())
	g.Expect(lack("scale-up-with-update")).To(ContainSubstring("needs 4 replicas"))
	g.Expect(lack("slow-pod-keeps-its-grace")).To(ContainSubstring("needs 1 replica,"))
}
