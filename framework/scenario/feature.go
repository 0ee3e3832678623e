package scenario

// Feature is something that a target says it supports, and that a scenario needs.
type Feature string
