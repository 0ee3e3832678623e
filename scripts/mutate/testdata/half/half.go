// Package half is a subject for mutate, with a test that misses a boundary.
package half

func half(n, least int) int {
	if n < least {
		return least
	}
	return n / 2
}
