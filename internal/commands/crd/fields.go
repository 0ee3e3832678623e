package crd

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/workload/fieldpath"
)

// field is one of a target's paths, and what Rollcall needs to find at its end.
type field struct {
	key  string
	path fieldpath.Path
	// types are the JSON types that will do. If it is empty, any will.
	types []string
	// holds is a path within the field, without which it is not what `is` calls it.
	holds   fieldpath.Path
	is      string
	written bool
}

func fieldsOf(t *target.Target) []field {
	integer, text, mapping := []string{"integer"}, []string{"string"}, []string{"object"}
	paths, status := t.Workload.Paths, t.Workload.Status
	// progressDeadlineSeconds is left out, since a target may inherit it from deployment for an API that lacks it. Its one scenario is then unsupported.
	fields := []field{
		{key: "replicas", path: paths.Replicas, types: integer},
		{key: "image", path: paths.Image, types: text},
		{key: "imageTag", path: paths.ImageTag, types: text},
		{key: "maxUnavailable", path: paths.MaxUnavailable, types: integer},
		{key: "maxSurge", path: paths.MaxSurge, types: integer},
		{key: "partition", path: paths.Partition, types: integer},
		{key: "minReadySeconds", path: paths.MinReadySeconds, types: integer},
		{key: "startOrdinal", path: paths.StartOrdinal, types: integer},
		{key: "claims", path: paths.Claims, types: []string{"array"}},
		{key: "claim", path: paths.Claim, types: mapping, holds: "spec.resources", is: "a claim template"},
		{key: "whenScaled", path: paths.WhenScaled, types: text},
	}
	for i, path := range paths.Templates {
		fields = append(fields, field{key: fmt.Sprint("templates.", i), path: path, types: mapping, holds: "spec.containers", is: "a pod template"})
	}
	for _, name := range slices.Sorted(maps.Keys(paths.Pod)) {
		fields = append(fields, field{key: "pod." + name, path: paths.Pod[name], types: PodTypes(name)})
	}
	for _, name := range slices.Sorted(maps.Keys(paths.Container)) {
		fields = append(fields, field{key: "container." + name, path: paths.Container[name], types: PodTypes(name)})
	}
	for i := range fields {
		fields[i].key, fields[i].written = "workload.paths."+fields[i].key, true
	}

	const inStatus = "workload.status."
	count := []string{"integer", "string"}
	fields = append(fields,
		field{key: inStatus + "observedGeneration", path: status.ObservedGeneration, types: count},
		field{key: inStatus + "readyReplicas", path: status.ReadyReplicas, types: count})
	for _, left := range slices.Sorted(maps.Keys(status.Done)) {
		fields = append(fields, field{key: inStatus + "done", path: left})
		if right := string(status.Done[left]); strings.HasPrefix(right, "spec.") || strings.HasPrefix(right, "status.") {
			fields = append(fields, field{key: inStatus + "done", path: status.Done[left]})
		}
	}
	return slices.DeleteFunc(fields, func(f field) bool { return f.path == "" })
}

// PodTypes returns the JSON type of a field of a pod or a container that Rollcall writes, or nothing for another.
func PodTypes(name string) []string {
	switch name {
	case "containers", "initContainers", "volumes", "imagePullSecrets", "env", "envFrom", "volumeMounts", "command", "args":
		return []string{"array"}
	case "annotations", "labels", "nodeSelector", "resources", "readinessProbe":
		return []string{"object"}
	case "terminationGracePeriodSeconds":
		return []string{"integer"}
	}
	return nil
}
