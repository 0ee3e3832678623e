package target

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// moduleRoot starts a manifest's path within the controller's module.
const moduleRoot = "${MODULE}"

// pinnedRoot starts a manifest's path within any module, as in ${MODULE:example.com/operator@v1.2.3}/config.
const pinnedRoot = "${MODULE:"

// InModule splits a manifest's path into a module and a path within it. The module is empty for a local path.
func (c *Controller) InModule(manifest string) (module, path string) {
	if rest, found := strings.CutPrefix(manifest, moduleRoot); found {
		return c.Module, rest
	}
	if rest, found := strings.CutPrefix(manifest, pinnedRoot); found {
		module, path, _ = strings.Cut(rest, "}")
		return module, path
	}
	return "", manifest
}

// sources returns the paths of all that the controller is installed from.
func (c *Controller) sources() (paths []*string) {
	for i := range c.Manifests {
		paths = append(paths, &c.Manifests[i])
	}
	if c.Chart == nil {
		return paths
	}
	for i := range c.Chart.ValuesFiles {
		paths = append(paths, &c.Chart.ValuesFiles[i])
	}
	if c.Chart.From != "" && !c.Chart.Remote() {
		paths = append(paths, &c.Chart.From)
	}
	return paths
}

// makeWayFor drops the program, if the keys that are to be merged over the controller name another.
func (c *Controller) makeWayFor(keys *Controller) {
	if c == nil || !keys.namesProgram() {
		return
	}
	c.Command, c.Image, c.Builtin = nil, "", ""
	// Another build of the same controller still needs the module for its manifests.
	if keys.Module == "" {
		c.pinModule()
	}
}

// pinModule drops the module as the source of the program, and keeps it as the source of manifests.
func (c *Controller) pinModule() {
	for _, path := range c.sources() {
		if rest, inModule := strings.CutPrefix(*path, moduleRoot); inModule && c.Module != "" {
			*path = fmt.Sprintf("%s%s}%s", pinnedRoot, c.Module, rest)
		}
	}
	c.Module, c.Package = "", ""
}

// anchor makes the paths that a file has set independent of the working folder. Those that it inherits are absolute already.
func (c *Controller) anchor(own *Controller, dir string) {
	if len(own.Command) > 0 {
		if c.Dir = dir; strings.Contains(c.Command[0], "/") {
			c.Command[0] = resolve(dir, c.Command[0])
		}
	}
	for _, path := range c.sources() {
		if !strings.HasPrefix(*path, "${MODULE") {
			*path = resolve(dir, *path)
		}
	}
}

func (c *Controller) checkPath(path string) error {
	if source, _ := c.InModule(path); source != "" {
		return checkModule(source)
	}
	if strings.HasPrefix(path, moduleRoot) {
		return fmt.Errorf("%s needs module; list this controller's own manifests", moduleRoot)
	}
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
	}
	return nil
}
