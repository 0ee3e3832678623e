// Package fieldpath reads and writes a field of an untyped Kubernetes object by a
// path such as spec.groups[0].template.
package fieldpath

import (
	"fmt"
	"regexp"
	"strconv"
)

var (
	wellFormed = regexp.MustCompile(`^[^.\[\]\s]+(\.[^.\[\]\s]+|\[\d{1,4}\])*$`)
	segment    = regexp.MustCompile(`[^.\[\]]+|\[\d+\]`)
)

// Path names a field: keys joined by dots, with [N] for an item of a list.
type Path string

// Validate reports whether the path is well formed.
func (p Path) Validate() error {
	if !wellFormed.MatchString(string(p)) {
		return fmt.Errorf("%q is not a field path; write it like spec.groups[0].replicas", p)
	}
	return nil
}

// Get returns the field's value, or nil if the object does not have it.
func (p Path) Get(object map[string]any) any {
	if p == "" {
		return nil
	}
	var value any = object
	for _, part := range segment.FindAllString(string(p), -1) {
		value = child(value, part)
	}
	return value
}

// Set writes the field. It creates missing mappings on the way, but no list items.
func (p Path) Set(object map[string]any, value any) error {
	var parent any = object
	parts := segment.FindAllString(string(p), -1)
	for i, part := range parts {
		next := value
		if i < len(parts)-1 {
			if next = child(parent, part); next == nil {
				next = map[string]any{}
			}
		}
		if !setChild(parent, part, next) {
			return fmt.Errorf("%s does not fit the object at %q", p, part)
		}
		parent = next
	}
	return nil
}

func child(parent any, part string) any {
	switch parent := parent.(type) {
	case map[string]any:
		return parent[part]
	case []any:
		if i, ok := index(part); ok && i < len(parent) {
			return parent[i]
		}
	}
	return nil
}

func setChild(parent any, part string, value any) bool {
	i, isIndex := index(part)
	switch parent := parent.(type) {
	case map[string]any:
		if !isIndex {
			parent[part] = value
			return true
		}
	case []any:
		if isIndex && i < len(parent) {
			parent[i] = value
			return true
		}
	}
	return false
}

func index(part string) (int, bool) {
	if part[0] != '[' {
		return 0, false
	}
	i, err := strconv.Atoi(part[1 : len(part)-1])
	return i, err == nil
}
