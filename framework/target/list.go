package target

import (
	"errors"
	"fmt"
	"strings"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/workload/fieldpath"
)

// eachItem begins a path that leads into every object of a List.
const eachItem = "items" + fieldpath.Every + "."

// validateObject checks the sample, which is one object or a List of them.
func (w *Workload) validateObject() (string, error) {
	if !w.Object.IsList() {
		return "object", checkObject(w.Object)
	}
	items := w.Object.Items()
	if len(items) == 0 {
		return "object", errors.New("a List needs items: the objects that make up the workload")
	}
	seen := map[scenario.ObjectName]bool{}
	for i, item := range items {
		err := checkObject(item)
		if err == nil && seen[item.Name()] {
			err = fmt.Errorf("the List has %s twice", item.Name())
		}
		if err != nil {
			return fmt.Sprintf("object.items.%d", i), err
		}
		seen[item.Name()] = true
	}
	if path := w.Status.ObservedGeneration; path != "" && !strings.HasPrefix(string(path), eachItem) {
		return "status.observedGeneration", fmt.Errorf("each object of a List has a generation of its own, "+
			"so write %sstatus.observedGeneration, or null if one of them reports none", eachItem)
	}
	switch {
	case len(w.Status.Conditions) > 0:
		return "status.conditions", errors.New("a List has no conditions of its own. Use status.expression, as in self.items.all(...)")
	case w.Promote != nil:
		return "promote", errors.New("promote patches one object, and this workload is a List")
	}
	return "", nil
}
