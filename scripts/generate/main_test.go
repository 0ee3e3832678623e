package main

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	t.Chdir("../..")
	g := NewWithT(t)
	files, err := generate()
	g.Expect(err).NotTo(HaveOccurred())
	source, err := generateGo()
	g.Expect(err).NotTo(HaveOccurred())
	for _, file := range append(source, files...) {
		g.Expect(os.ReadFile(file.Path)).To(Equal(file.Data), "%s is stale; run make generate", file.Path)
	}
}

func TestTheSchemasAcceptOurFilesAndRefuseATypo(t *testing.T) {
	t.Chdir("../..")
	for kind, patterns := range map[string][]string{
		"target":   {"fixtures/targets/*", "examples/cloneset.yaml", "examples/operator/target.yaml", "internal/cli/starter/target.yaml"},
		"scenario": {"fixtures/scenarios/*/*", "internal/cli/starter/scenario.yaml"},
	} {
		g, schema := NewWithT(t), jsonschema.NewCompiler().MustCompile("schemas/"+kind+".json")
		for _, pattern := range patterns {
			paths, _ := filepath.Glob(pattern)
			g.Expect(paths).NotTo(BeEmpty(), pattern)
			for _, path := range paths {
				var document map[string]any
				content, _ := os.ReadFile(path)
				g.Expect(yaml.Unmarshal(content, &document)).To(Succeed())
				g.Expect(schema.Validate(document)).To(Succeed(), path)
				document["nmae"] = "typo"
				g.Expect(schema.Validate(document)).NotTo(Succeed(), path)
			}
		}
	}
}
