// Package fieldpath reads and writes a field of an untyped Kubernetes object by a
// path such as spec.groups[0].template.
package fieldpath

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	wellFormed = regexp.MustCompile(`^[^.\[\]\s]+(\.[^.\[\]\s]+|\[(\d{1,4}|\*|\w+=[^\[\]\s"'=]+)\])*$`)
	segment    = regexp.MustCompile(`\[[^\]]*\]|[^.\[\]]+`)
	// The key of an annotation or a label may have dots.
	metadataKey = regexp.MustCompile(`^((?:.*\.)?metadata\.(?:annotations|labels))\.([^\[\]]+)$`)
)

// Every is the segment that stands for all the items of a list.
const Every = "[*]"

// Path names a field: keys joined by dots.
// In a list, [N] is an item by its index, [KEY=VALUE] the first with that field, and [*] every one.
type Path string

// Validate reports whether the path is well formed.
func (p Path) Validate() error {
	if !wellFormed.MatchString(string(p)) {
		return fmt.Errorf("%q is not a field path; write it like spec.groups[0].replicas or status.conditions[type=Ready].status", p)
	}
	return nil
}

// Segments splits the path into keys and items. An item keeps its brackets.
func (p Path) Segments() []string {
	if parts := metadataKey.FindStringSubmatch(string(p)); parts != nil {
		return append(segment.FindAllString(parts[1], -1), parts[2])
	}
	return segment.FindAllString(string(p), -1)
}

// HoldsText reports whether the path names an annotation or a label, whose value is always a string.
func (p Path) HoldsText() bool { return metadataKey.MatchString(string(p)) }

// Get returns the field's value, or nil if the object does not have it. Of several items, it reads the first.
func (p Path) Get(object map[string]any) any {
	if p == "" {
		return nil
	}
	var value any = object
	for _, part := range p.Segments() {
		fields, _ := value.(map[string]any)
		list, _ := value.([]any)
		if at := items(list, part); len(at) > 0 {
			value = list[at[0]]
		} else {
			value = fields[part]
		}
	}
	return value
}

// Set writes the field. It creates missing mappings on the way, but no list items.
// A number goes into an annotation or a label as text.
func (p Path) Set(object map[string]any, value any) error {
	if p == "" {
		return nil
	}
	if number, isNumber := value.(int64); isNumber && p.HoldsText() {
		value = strconv.FormatInt(number, 10)
	}
	_, err := p.set(object, p.Segments(), value)
	return err
}

// set returns what takes the place of parent once the value is at the end of the segments.
func (p Path) set(parent any, segments []string, value any) (any, error) {
	if len(segments) == 0 {
		return value, nil
	}
	part, rest := segments[0], segments[1:]
	if parent == nil {
		parent = map[string]any{}
	}
	if fields, isMapping := parent.(map[string]any); isMapping && part[0] != '[' {
		child, err := p.set(fields[part], rest, value)
		if err == nil {
			fields[part] = child
		}
		if child == nil && len(rest) == 0 && p.HoldsText() {
			// The API server would take a null for an empty string.
			delete(fields, part)
		}
		return fields, err
	}
	list, _ := parent.([]any)
	at := items(list, part)
	if len(at) == 0 {
		return nil, fmt.Errorf("%s does not fit the object at %q", p, part)
	}
	for _, i := range at {
		item, err := p.set(list[i], rest, value)
		if err != nil {
			return nil, err
		}
		list[i] = item
	}
	return list, nil
}

// items returns the indices of the items that a segment picks.
func items(list []any, part string) (at []int) {
	inner, isItem := strings.CutPrefix(strings.TrimSuffix(part, "]"), "[")
	key, wanted, selects := strings.Cut(inner, "=")
	for i, item := range list {
		fields, _ := item.(map[string]any)
		if isItem && (part == Every || inner == strconv.Itoa(i) || selects && fields[key] != nil && fmt.Sprint(fields[key]) == wanted) {
			at = append(at, i)
		}
	}
	if part == Every {
		return at
	}
	return at[:min(len(at), 1)]
}
