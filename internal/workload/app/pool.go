package app

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	// PoolTaint keeps other pods off the nodes that are leased to cases.
	PoolTaint = "rollcall.test/pool"
	// ClosedTaint is the taint that a step can give a node, and that no case's pods tolerate.
	ClosedTaint = "rollcall.test/closed"
	// ZonalClass is the storage class whose volumes are bound to the zone in which they are first used.
	ZonalClass = "rollcall-zonal"

	poolPrefix = "pool.rollcall.test/"
)

// PoolLabel is the key of the label that puts a node into the pool of the case with this namespace.
func PoolLabel(namespace string) string { return poolPrefix + namespace }

// PoolsOf returns the namespaces of the cases that have the node.
func PoolsOf(node *corev1.Node) (namespaces []string) {
	for key := range node.Labels {
		if namespace, is := strings.CutPrefix(key, poolPrefix); is {
			namespaces = append(namespaces, namespace)
		}
	}
	return namespaces
}

// Relabelled reports whether a step has changed the value of a node's pool label, which the case's pods select.
func Relabelled(node *corev1.Node) bool {
	return slices.ContainsFunc(PoolsOf(node), func(namespace string) bool { return node.Labels[PoolLabel(namespace)] != "true" })
}

// Zone names a zone by its number.
func Zone(number int) string { return fmt.Sprint("zone-", number) }
