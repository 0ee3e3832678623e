// Package scaffold is `rollcall init`. It drafts a target from a workload's CRD, a sample of it, or both. It goes by
// the names and shapes that Kubernetes gives its own fields, so the draft is a guess for a person to check.
package scaffold

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/rollcall/rollcall/internal/commands/crd"
	"github.com/rollcall/rollcall/internal/lab/install/manifests"
	"github.com/rollcall/rollcall/internal/text/suggest"
	"github.com/rollcall/rollcall/internal/workload/fieldpath"
)

// api is all that is known of one kind.
type api struct {
	kind schema.GroupVersionKind
	// schema is the CRD's. Where that is open, or there is none, it describes the sample.
	schema crd.Schema
	// sample is nil if only the CRD was given.
	sample map[string]any
	// others names the other samples of the kind.
	others []string
	// scaled is where the scale subresource has the replica count.
	scaled fieldpath.Path
}

// choose returns the API of the named kind, or without a name the only one that looks like a workload.
func choose(objects []*unstructured.Unstructured, kind string) (*api, error) {
	all, err := apisOf(objects)
	if err != nil {
		return nil, err
	}
	kinds := func() (kinds []string) {
		for _, a := range all {
			kinds = append(kinds, a.kind.Kind)
		}
		return slices.Compact(slices.Sorted(slices.Values(kinds)))
	}
	// narrow keeps those that match, unless none does.
	narrow := func(match func(*api) bool) bool {
		some := slices.ContainsFunc(all, match)
		all = slices.DeleteFunc(all, func(a *api) bool { return some && !match(a) })
		return some
	}
	if len(all) == 0 {
		return nil, errors.New("it has neither a CRD nor a sample of a workload")
	}
	if kind != "" && !narrow(func(a *api) bool { return strings.EqualFold(a.kind.Kind, kind) }) {
		return nil, suggest.Unknown("--workload", kind, kinds())
	}
	// Beside a CRD, a Deployment is the controller. Any other workload may be what that manages.
	narrow(func(a *api) bool { return strings.Contains(a.kind.Group, ".") || a.kind.Group == "apps" })
	if slices.ContainsFunc(all, func(a *api) bool { return a.kind.Group != "apps" }) {
		narrow(func(a *api) bool { return a.kind.Group != "apps" || a.kind.Kind != "Deployment" })
	}
	narrow(func(a *api) bool { return a.draft().complete() })
	narrow(func(a *api) bool { return a.sample != nil })
	if len(kinds()) > 1 {
		return nil, fmt.Errorf("it has several kinds, so choose one with --workload: %s", suggest.Join(kinds()))
	}
	for _, other := range all[1:] {
		all[0].others = append(all[0].others, (&unstructured.Unstructured{Object: other.sample}).GetName())
	}
	return all[0], nil
}

// apisOf returns an API for each sample, and for each CRD that has none.
func apisOf(objects []*unstructured.Unstructured) (all []*api, err error) {
	crds, err := manifests.Definitions(objects)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		if _, hasSpec := object.Object["spec"].(map[string]any); hasSpec && object.GetKind() != manifests.CRDKind {
			all = append(all, &api{kind: object.GroupVersionKind(), sample: object.Object})
		}
	}
	for _, definition := range crds {
		kind := schema.GroupKind{Group: definition.Spec.Group, Kind: definition.Spec.Names.Kind}
		sampled := slices.ContainsFunc(all, func(a *api) bool { return a.kind.GroupKind() == kind })
		for _, version := range definition.Spec.Versions {
			if !sampled && version.Storage {
				all = append(all, &api{kind: kind.WithVersion(version.Name)})
			}
			for _, a := range all {
				if a.kind == kind.WithVersion(version.Name) {
					a.define(version)
				}
			}
		}
	}
	for _, a := range all {
		a.schema = describe(a.schema, a.sample)
	}
	return all, nil
}

func (a *api) define(version apiextensionsv1.CustomResourceDefinitionVersion) {
	a.schema = crd.Root(version)
	if version.Subresources != nil && version.Subresources.Scale != nil {
		a.scaled = fieldpath.Path(strings.TrimPrefix(version.Subresources.Scale.SpecReplicasPath, "."))
	}
}

// describe adds to a schema what a value shows, wherever the schema says nothing.
func describe(s crd.Schema, value any) crd.Schema {
	if s.Type == "" && !s.XIntOrString && value != nil {
		s.Type, s.XPreserveUnknownFields = crd.TypeOf(value), new(true)
	}
	switch value := value.(type) {
	case map[string]any:
		properties := map[string]crd.Schema{}
		maps.Copy(properties, s.Properties)
		for name, inner := range value {
			if known, listed := properties[name]; listed || crd.Open(s) && inner != nil {
				properties[name] = describe(known, inner)
			}
		}
		s.Properties = properties
	case []any:
		if len(value) > 0 {
			s.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: new(describe(itemsOf(s), value[0]))}
		}
	}
	return s
}

func itemsOf(s crd.Schema) crd.Schema {
	if s.Items == nil || s.Items.Schema == nil {
		return crd.Schema{}
	}
	return *s.Items.Schema
}
