package main

import (
	"context"
	"errors"
	"os"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The defects in this file show only on what the earlier release has made. That is this same program, with FLAWED_RELEASE=earlier.

const releaseKey = "flawed.test/release"

var release = os.Getenv("FLAWED_RELEASE")

func isEarlierRelease() bool { return release == "earlier" }

func madeByEarlierRelease(pod corev1.Pod) bool { return pod.Annotations[releaseKey] == "earlier" }

// inherits reports whether this is the later release with a defect, on a workload that the earlier one had.
func (p *pass) inherits(defect string) bool {
	return p.has(defect) && !isEarlierRelease() && remember(p, "inherited", slices.ContainsFunc(p.pods, madeByEarlierRelease))
}

// hashesAnew reports whether this release gives a template another revision than the earlier one does.
func (p *pass) hashesAnew() bool {
	return !isEarlierRelease() && slices.ContainsFunc([]string{
		"changes-its-hash", "migrates-its-hash",
		"rolls-once-on-upgrade", "rolls-all-at-once-on-upgrade", "rolls-twice-on-upgrade", "stops-rolling-on-upgrade",
	}, p.has)
}

func (p *pass) actOnUpgrade(ctx context.Context) (err error) {
	for i := range p.pods {
		pod := &p.pods[i]
		switch {
		case p.inherits("migrates-its-hash") && madeByEarlierRelease(*pod):
			// No pod is replaced, but the earlier release no longer knows them.
			pod.Labels[revisionKey], pod.Annotations[releaseKey] = p.revision(&p.Spec.Template), release
			err = errors.Join(err, p.Update(ctx, pod))
		case p.inherits("prunes-old-claims") && madeByEarlierRelease(*pod):
			for _, claim := range p.claimsOf(pod.Name) {
				err = errors.Join(err, client.IgnoreNotFound(p.Delete(ctx, claim)))
			}
		}
	}
	return err
}

// lacksRevision reports whether a defect gives up on the wanted template, since the earlier release stored that revision.
func (p *pass) lacksRevision() bool {
	if !p.inherits("loses-old-revisions") || p.Status.Previous == nil {
		return false
	}
	return p.revision(&p.Spec.Template) == remember(p, "earlier-revision", p.revision(p.Status.Previous))
}
