// Package target reads target files: a controller under test, how to install
// it, what its workload looks like, and what it is known to get wrong.
package target

import (
	"cmp"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/workload/fieldpath"
)

// Target is a controller under test.
type Target struct {
	APIVersion  string `json:"apiVersion"`
	Kind        string `json:"kind"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Extends is a built-in target or a file, from which all that this one leaves out is inherited.
	Extends string `json:"extends,omitempty"`
	// Catalogue is ignored. Files written for earlier releases have it.
	Catalogue int `json:"catalogue,omitempty"`
	// Features are what the target promises to support. Without the list, they follow from its paths and modes.
	Features []scenario.Feature `json:"features,omitzero"`
	// Deadline is the controller's time for one expectation. --deadline overrides it.
	Deadline *metav1.Duration `json:"deadline,omitempty"`
	// Evicts says whether the controller takes pods down through the Eviction API. If it is false, an eviction is someone else's.
	Evicts *bool `json:"evicts,omitempty"`
	// TalksToPods says that the controller connects to its pods or runs commands in them, which a simulated node cannot serve.
	TalksToPods bool `json:"talksToPods,omitempty"`
	// FeatureGates are set on the control plane.
	FeatureGates map[string]bool `json:"featureGates,omitempty"`
	// Controller is what to install. Without it, the cluster already has the controller.
	Controller *Controller `json:"controller,omitempty"`
	// UpgradeFrom is the release before, for the suite upgrade. A file gives any keys of Controller, which are merged over it.
	UpgradeFrom *Controller `json:"upgradeFrom,omitempty"`
	// Upgrade is what the target promises of an upgrade.
	Upgrade  Upgrade  `json:"upgrade,omitzero"`
	Workload Workload `json:"workload,omitzero"`
	// Images are built or loaded, and put on the nodes of a kind cluster.
	Images []Image `json:"images,omitempty"`
	// Client keeps writing to the real application during each case.
	Client *Client `json:"client,omitempty"`
	// Modes lists the ways in which the workload updates. An empty entry inherits its definition.
	Modes map[scenario.Mode]Mode `json:"modes,omitempty"`
	// Queue makes every workload wait for quota.
	Queue *Queue `json:"queue,omitempty"`
	// Quiet is how long the controller must do nothing to count as settled. It defaults to 5s.
	Quiet *metav1.Duration `json:"quiet,omitempty"`
	// KnownGaps replace the inherited ones. In a loaded target they are all that it has.
	KnownGaps []KnownGap `json:"knownGaps,omitempty"`
	// MoreKnownGaps are added to the inherited ones.
	MoreKnownGaps []KnownGap `json:"moreKnownGaps,omitempty"`

	// UpgradeFromKubernetes is the release before, for a target that tests Kubernetes' own controllers. A selection sets it.
	UpgradeFromKubernetes string `json:"-"`

	// InheritedGaps is how many of a loaded target's first KnownGaps are its parent's.
	InheritedGaps int `json:"-"`

	// File is where a user's target came from. It is empty for a built-in one.
	File string `json:"-"`
}

// Workload describes the API that the controller serves.
type Workload struct {
	// Object is a sample, which each case starts from. A workload of several objects is a List of them.
	Object scenario.Object `json:"object,omitempty"`
	// Replicas bounds the replicas that the application works with. A scenario that needs others is unsupported.
	Replicas Range  `json:"replicas,omitzero"`
	Paths    Paths  `json:"paths,omitzero"`
	Status   Status `json:"status,omitzero"`
	Pods     Pods   `json:"pods,omitzero"`
	// Promote gets a rollout past a pause that waits for a person.
	Promote *Promotion `json:"promote,omitempty"`
	// Images are sound images of the sample's own application, to use in place of Rollcall's.
	Images []string `json:"images,omitempty"`
	// BadImages are images at 127.0.0.1:1 to use for the fault bad-image, for an API that refuses Rollcall's.
	BadImages []string `json:"badImages,omitempty"`
	// CrashingImages are images of the application that exit with an error, to use for the fault crashloop.
	CrashingImages []string `json:"crashingImages,omitempty"`
	// ClaimName names the claim template that Rollcall adds, for an operator that mounts only one name. It defaults to data.
	ClaimName string `json:"claimName,omitempty"`
	// DeletesScaledAwayClaims says that the claim of a pod that is scaled away always goes with it, with no setting to keep it.
	DeletesScaledAwayClaims bool `json:"deletesScaledAwayClaims,omitempty"`
	// Objects are created in the case's namespace before the workload.
	Objects []scenario.Object `json:"objects,omitempty"`
}

// Range is a least and a greatest number. A Max of 0 is no bound.
type Range struct {
	Min int `json:"min,omitempty"`
	Max int `json:"max,omitempty"`
}

// Has reports whether a number is within the range.
func (r Range) Has(n int) bool { return n >= r.Min && (r.Max == 0 || n <= r.Max) }

// Mode is one way in which the workload updates.
type Mode struct {
	// Set is merged into the sample to select the mode.
	Set scenario.Object `json:"set,omitempty"`
	// Like is the standard mode whose scenarios and promises a mode of the target's own shares.
	Like scenario.Mode `json:"like,omitempty"`
	// InPlace says that an update changes the image and keeps the pod.
	InPlace bool `json:"inPlace,omitempty"`
	// Adds are invariants that the mode promises besides those of its standard mode.
	Adds []scenario.Invariant `json:"adds,omitempty"`
	// Drops are invariants of its standard mode that the mode does not promise.
	Drops []scenario.Invariant `json:"drops,omitempty"`
	// Lacks are features of the target that this mode does not have.
	Lacks []scenario.Feature `json:"lacks,omitempty"`
}

// Queue describes the queue that each case gets for itself.
type Queue struct {
	// Objects make up the queue. ${NAMESPACE} in them stands for the case's namespace.
	Objects []scenario.Object `json:"objects"`
	Quota   Quota             `json:"quota"`
}

// Quota says where the queue keeps its CPU quota.
type Quota struct {
	// Kind picks one of the queue's objects.
	Kind  string         `json:"kind"`
	Limit fieldpath.Path `json:"limit"`
	Used  fieldpath.Path `json:"used"`
}

// ModeNames returns the target's modes, the standard ones first.
func (t *Target) ModeNames() []scenario.Mode {
	rank := func(mode scenario.Mode) uint { return uint(slices.Index(scenario.StandardModes(), mode)) }
	return slices.SortedFunc(maps.Keys(t.Modes), func(a, b scenario.Mode) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
	})
}

// Standard returns the standard mode whose promises mode makes.
func (t *Target) Standard(mode scenario.Mode) scenario.Mode {
	return cmp.Or(t.Modes[mode].Like, mode)
}

// Source returns what selects this target on the command line.
func (t *Target) Source() string { return cmp.Or(t.File, t.Name) }
