package workload

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/workload/fieldpath"
)

func (w *Workload) claimName() string { return cmp.Or(w.Target.Workload.ClaimName, "data") }

func claimPath(paths target.Paths) fieldpath.Path { return cmp.Or(paths.Claims, paths.Claim) }

// hasClaims reports whether the scenario gives each pod a claim on this target.
func (w *Workload) hasClaims(state scenario.State) bool {
	hasStorage := claimPath(w.Target.Workload.Paths) != "" && w.declares(scenario.FeatureStorage)
	return state.Storage || state.OptionalStorage && hasStorage
}

// KeepsClaimsWhenDeleted reports whether the workload, as the API has stored it, promises that its claims outlive it.
// One with a StatefulSet's retention policy does, unless whenDeleted says otherwise. Any other may own its claims.
func (w *Workload) KeepsClaimsWhenDeleted(stored *unstructured.Unstructured) bool {
	policy, hasPolicy := strings.CutSuffix(string(w.Target.Workload.Paths.WhenScaled), ".whenScaled")
	if !hasPolicy || !w.declares(scenario.FeatureClaimRetention) {
		return false
	}
	return fieldpath.Path(policy+".whenDeleted").Get(stored.Object) != string(scenario.Delete)
}

// addClaim gives the sample a claim template, if it needs one and has none.
// mount says that it is left to Rollcall to mount the claim.
func (w *Workload) addClaim(object map[string]any, state scenario.State) (mount bool, err error) {
	paths := w.Target.Workload.Paths
	if !w.hasClaims(state) || claimPath(paths).Get(object) != nil {
		return false, nil
	}
	spec := map[string]any{
		"accessModes": []any{string(corev1.ReadWriteOnce)},
		"resources":   map[string]any{"requests": map[string]any{"storage": "1Gi"}},
	}
	if class := w.storageClass(); class != "" {
		spec["storageClassName"] = class
	}
	template := map[string]any{"metadata": map[string]any{"name": w.claimName()}, "spec": spec}
	if paths.Claim != "" {
		// An API that takes just one claim knows what it is for.
		return false, paths.Claim.Set(object, template)
	}
	return true, paths.Claims.Set(object, []any{template})
}
