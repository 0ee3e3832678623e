// Command generate writes the JSON Schemas from the Go types, and the docs' list of scenarios from their files.
// With -go it writes the generated Go source instead, which the rest is made from.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"reflect"
	"strings"

	"github.com/invopop/jsonschema"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/report"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/files/atomicfile"
	"github.com/rollcall/rollcall/internal/host/version"
)

func main() {
	goSource := flag.Bool("go", false, "write the generated Go source")
	flag.Parse()
	write := generate
	if *goSource {
		write = generateGo
	}
	files, err := write()
	if err == nil {
		err = atomicfile.WriteAll(files...)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func generateGo() ([]atomicfile.File, error) {
	steps, err := stepType()
	return []atomicfile.File{steps}, err
}

// generate must run in the root of the checkout.
func generate() ([]atomicfile.File, error) {
	catalog, err := plan.Builtin()
	if err != nil {
		return nil, err
	}
	files := []atomicfile.File{{Path: "docs/scenarios.md", Data: scenarioList(catalog)}}
	reflector := &jsonschema.Reflector{Anonymous: true, ExpandedStruct: true, DoNotReference: true, Mapper: special}
	for _, dir := range []string{"framework", "internal/workload/stepapi"} {
		if err := reflector.AddGoComments(version.Module, dir); err != nil {
			return nil, err
		}
	}
	for kind, value := range map[string]any{"Target": target.Target{}, "Scenario": scenario.Scenario{}} {
		schema := reflector.Reflect(value)
		schema.Title = "Rollcall " + kind
		schema.Properties.Set("apiVersion", &jsonschema.Schema{Const: scenario.APIVersion})
		schema.Properties.Set("kind", &jsonschema.Schema{Const: kind})
		if kind == "Target" {
			for _, key := range []string{"featureGates", "controller", "workload", "modes", "queue", "quiet", "knownGaps", "moreKnownGaps", "features", "deadline", "evicts", "images", "client"} {
				allowNull(schema.Properties.Value(key))
			}
		}
		data, err := json.MarshalIndent(schema, "", "  ")
		if err != nil {
			return nil, err
		}
		files = append(files, atomicfile.File{Path: "schemas/" + strings.ToLower(kind) + ".json", Data: append(data, '\n')})
	}
	return files, nil
}

// allowNull lets a target leave out, or remove with null, anything that it may inherit.
func allowNull(schema *jsonschema.Schema) {
	if schema == nil || schema.Type == "" {
		return
	}
	schema.Extras, schema.Type, schema.Required = map[string]any{"type": []string{schema.Type, "null"}}, "", nil
	allowNull(schema.AdditionalProperties)
	if schema.Properties != nil {
		for pair := schema.Properties.Oldest(); pair != nil; pair = pair.Next() {
			allowNull(pair.Value)
		}
	}
}

func special(t reflect.Type) *jsonschema.Schema {
	return map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[intstr.IntOrString]():   {OneOf: []*jsonschema.Schema{{Type: "integer", Minimum: "0"}, {Type: "string", Pattern: `^\d+%$`}}},
		reflect.TypeFor[metav1.Duration]():      {Type: "string"},
		reflect.TypeFor[scenario.Suite]():       enum(scenario.Suites()),
		reflect.TypeFor[scenario.Basis]():       enum(scenario.Bases()),
		reflect.TypeFor[scenario.Fault]():       enum(scenario.Faults()),
		reflect.TypeFor[scenario.Invariant]():   enum(scenario.Invariants()),
		reflect.TypeFor[scenario.Expectation](): enum(scenario.Expectations()),
		reflect.TypeFor[scenario.Feature]():     enum(scenario.Features()),
		reflect.TypeFor[scenario.PodState]():    enum(scenario.PodStates()),
		reflect.TypeFor[scenario.Retention]():   enum(scenario.Retentions()),
		reflect.TypeFor[scenario.Mishap]():      enum(scenario.Mishaps()),
		reflect.TypeFor[target.Canary]():        enum(target.Canaries()),
		reflect.TypeFor[target.Certificates]():  enum(target.CertificateSources()),
		reflect.TypeFor[judge.Verdict]():        enum([]judge.Verdict{judge.Stuck, judge.Unsafe}),
	}[t]
}

func enum[S ~string](values []S) *jsonschema.Schema {
	schema := &jsonschema.Schema{}
	for _, value := range values {
		schema.Enum = append(schema.Enum, value)
	}
	return schema
}

func scenarioList(catalog *plan.Catalog) []byte {
	page := fmt.Appendf(nil, `# Scenarios

<!-- "make generate" writes this page from fixtures/scenarios. -->

There are %d scenarios. Each links to [its file](scenario-files.md), which has its steps, modes and upstream references.
[REPORT.md](../REPORT.md) has the results.

Upstream promises a **documented** rule, so failing it is a broken promise. A **stricter** rule is Rollcall's own,
or what a bug's reporter asked for, so failing it is a missing feature.
`, len(catalog.Scenarios))
	for _, suite := range scenario.Suites() {
		for _, basis := range scenario.Bases() {
			var items []byte
			for _, s := range catalog.Scenarios {
				if s.Suite == suite && s.Basis == basis {
					file := fmt.Sprintf("../fixtures/scenarios/%s/%s.yaml", suite, s.Name)
					items = fmt.Appendf(items, "- [%s](%s): %s\n", s.Name, file, report.Escape(s.Rule))
				}
			}
			if len(items) > 0 {
				page = fmt.Appendf(page, "\n## %s: %s rules\n\n%s", suite, basis, items)
			}
		}
	}
	return page
}
