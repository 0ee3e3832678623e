package target

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/files/yamlfile"
	"github.com/rollcall/rollcall/internal/text/suggest"
)

// Loader finds targets by name or by path.
type Loader struct {
	// Builtin holds one NAME.yaml for each built-in target.
	Builtin fs.FS
	// Scenarios are the names that a known gap's spelling is checked against, unless it is one of OwnScenarios.
	Scenarios, OwnScenarios []string
}

// layer is one file of a chain of extends.
type layer struct {
	yamlfile.Document
	// path is absolute, or empty for a built-in target.
	path string
}

// Names lists the built-in targets.
func (l Loader) Names() []string {
	files, _ := fs.Glob(l.Builtin, "*.yaml")
	for i, file := range files {
		files[i] = strings.TrimSuffix(file, ".yaml")
	}
	slices.Sort(files)
	return files
}

// Load returns the built-in target or the file that source names, with all that it inherits.
func (l Loader) Load(source string) (*Target, error) {
	chain, err := l.chain(source)
	if err != nil {
		return nil, err
	}
	t := &Target{}
	for _, file := range slices.Backward(chain) {
		t.gatherGaps()
		if t, err = file.over(t); err != nil {
			return nil, err
		}
	}
	if chain[0].path != "" {
		t.File = source
	}
	if path, err := t.validate(l.checkSpelling, chain[0].Has("knownGaps")); err != nil {
		return nil, locate(chain, path, err)
	}
	if !chain[0].Has("knownGaps") {
		t.InheritedGaps = len(t.KnownGaps)
	}
	t.gatherGaps()
	return t, nil
}

// gatherGaps puts all the target's gaps in KnownGaps, one for each scenario and signature.
func (t *Target) gatherGaps() {
	t.KnownGaps = expand(slices.Concat(t.KnownGaps, t.MoreKnownGaps))
	t.MoreKnownGaps = nil
}

// chain returns the target's file, followed by those that it extends.
func (l Loader) chain(source string) ([]layer, error) {
	first, err := l.open(source, "")
	if err != nil {
		return nil, err
	}
	chain := []layer{first}
	for last := first; last.String("extends") != ""; last = chain[len(chain)-1] {
		next, err := l.open(last.String("extends"), filepath.Dir(last.File))
		if _, located := errors.AsType[*yamlfile.Error](err); located {
			return nil, err
		} else if err != nil {
			return nil, last.Errorf("extends", "%w", err)
		}
		if next.path != "" && slices.ContainsFunc(chain, func(file layer) bool { return file.path == next.path }) {
			return nil, last.Errorf("extends", "extends goes round in a circle through %s", next.File)
		}
		chain = append(chain, next)
	}
	return chain, nil
}

func (l Loader) open(source, dir string) (layer, error) {
	var file layer
	var documents []yamlfile.Document
	data, err := fs.ReadFile(l.Builtin, source+".yaml")
	if err == nil {
		documents, err = yamlfile.Read(source, bytes.NewReader(data))
	} else {
		path := resolve(dir, source)
		if _, err := os.Stat(path); err != nil && !LooksLikeFile(source) {
			return layer{}, suggest.Unknown("target", source, l.Names())
		}
		if file.path, err = filepath.Abs(path); err == nil {
			source = path
			documents, err = yamlfile.ReadFile(path)
		}
	}
	if err == nil {
		file.Document, err = yamlfile.One(source, documents)
	}
	if err == nil && cmp.Or(file.String("kind"), "Target") != "Target" {
		err = file.Require(scenario.APIVersion, "Target")
	}
	return file, err
}

// LooksLikeFile tells a path from a name on the command line.
func LooksLikeFile(source string) bool {
	return strings.Contains(source, "/") || slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(source))
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) || dir == "" {
		return path
	}
	return filepath.Join(dir, path)
}

// over returns the file merged over its parent, as a JSON merge patch is.
func (file layer) over(parent *Target) (*Target, error) {
	own, merged := &Target{}, &Target{}
	if err := cmp.Or(file.Decode(own), file.Require(scenario.APIVersion, "Target")); err != nil {
		return nil, err
	}
	parent.Controller.makeWayFor(own.Controller)
	patch, err := file.JSON(own)
	if err != nil {
		return nil, err
	}
	if err := mergePatch(parent, patch, merged); err != nil {
		return nil, file.Errorf("", "merging with %s: %w", parent.Name, err)
	}

	if err := merged.Controller.keepNulls(parent.Controller, own.Controller); err != nil {
		return nil, file.Errorf("controller.chart.values", "%w", err)
	}
	merged.Name, merged.Description = own.Name, own.Description
	// What is known of the parent's controller says nothing of another.
	if own.Controller.Runs() || merged.Workload.Object.Unstructured().GetAPIVersion() != parent.Workload.Object.Unstructured().GetAPIVersion() {
		merged.Evicts = own.Evicts
	}
	if status := own.Workload.Status; status.Done != nil || status.SaysDone() {
		status.ObservedGeneration = merged.Workload.Status.ObservedGeneration
		merged.Workload.Status = status
	}
	if own.Modes != nil {
		merged.Modes = own.Modes
		for name, mode := range own.Modes {
			if mode.Set == nil && mode.Like == "" && !mode.InPlace {
				inherited := parent.Modes[name]
				if mode.Adds != nil || mode.Drops != nil {
					inherited.Adds, inherited.Drops = mode.Adds, mode.Drops
				}
				if mode.Lacks != nil {
					inherited.Lacks = mode.Lacks
				}
				merged.Modes[name] = inherited
			}
		}
	}
	if merged.Controller != nil && parent.Controller != nil {
		merged.Controller.Dir = parent.Controller.Dir
	}
	for i, image := range own.Images {
		if image.Context != "" {
			merged.Images[i].Context = resolve(filepath.Dir(file.path), image.Context)
		}
	}
	if own.Controller != nil && file.path != "" {
		merged.Controller.anchor(own.Controller, filepath.Dir(file.path))
	}
	switch {
	case own.UpgradeFrom != nil:
		if merged.UpgradeFrom, err = file.earlierRelease(merged.Controller, own.UpgradeFrom, patch); err != nil {
			return nil, file.Errorf("upgradeFrom", "%w", err)
		}
	case own.Controller != nil, merged.Controller == nil:
		// The parent's earlier release was set up like the parent's controller, and not like this one.
		merged.UpgradeFrom = nil
	case merged.UpgradeFrom != nil:
		merged.UpgradeFrom = parent.UpgradeFrom
	}
	return merged, nil
}

func mergePatch[T any](original *T, patch []byte, merged *T) error {
	data, err := json.Marshal(original)
	if err != nil {
		return err
	}
	if data, err = jsonpatch.MergePatch(data, patch); err != nil {
		return err
	}
	return kjson.Unmarshal(data, merged)
}
