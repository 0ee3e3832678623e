package target

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"golang.org/x/mod/module"

	"github.com/rollcall/rollcall/internal/text/suggest"
)

// Controller says how to install and run the program under test.
type Controller struct {
	// Command runs on the host, in the target file's folder, with KUBECONFIG set.
	Command []string `json:"command,omitempty"`
	// Image runs as a pod. Beside Module, it is the published build to prefer when online.
	Image string `json:"image,omitempty"`
	// Module is a Go module to build the controller from, as path@version.
	Module string `json:"module,omitempty"`
	// Package is the main package within Module. It defaults to the module's root.
	Package string `json:"package,omitempty"`
	// Builtin names a controller that ships inside Rollcall.
	Builtin string `json:"builtin,omitempty"`
	// ProgramAt lists where the program is in the image that Rollcall builds from Module. The first is the one that it runs.
	ProgramAt []string `json:"programAt,omitempty"`
	// PerCase starts one process for each case, with ${NAMESPACE} filled in. It runs on the host.
	PerCase bool `json:"perCase,omitempty"`

	// Manifests are files, folders and kustomizations. ${MODULE} is the root of Module.
	Manifests []string `json:"manifests,omitempty"`
	// Chart is a Helm chart, which Manifests add to. Without Command, Image or Module, the chart's own image runs.
	Chart *Chart `json:"chart,omitempty"`
	Skip  Skip   `json:"skip,omitzero"`

	// Args replace those of the manifests' Deployment, or follow Command.
	Args []string          `json:"args,omitempty"`
	Env  map[string]string `json:"env,omitempty"`
	// HostEnv is added to Env when the controller runs on the host.
	HostEnv map[string]string `json:"hostEnv,omitempty"`
	// Files are written to ${DIR}.
	Files map[string]string `json:"files,omitempty"`
	// Ports gives each ${PORT:name} its number in a pod. On the host, a free port is picked.
	Ports map[string]int `json:"ports,omitempty"`
	// HostPorts gives a ${PORT:name} its number on the host, for a program that cannot be told another.
	HostPorts map[string]int `json:"hostPorts,omitempty"`
	// Health is a URL that answers 200 while the controller on the host is ready.
	Health string `json:"health,omitempty"`
	// Certificates says where the webhooks' certificate comes from. It defaults to issued.
	Certificates Certificates `json:"certificates,omitempty"`
	// Canary says what the controller does to show that it is alive. It defaults to create.
	Canary Canary `json:"canary,omitempty"`

	// Dir is the folder of the file that set Command.
	Dir string `json:"-"`
}

// Skip leaves parts of the manifests out.
type Skip struct {
	Kinds []string `json:"kinds,omitempty"`
	// Containers are sidecars of the controller's Deployment.
	Containers []string `json:"containers,omitempty"`
}

// Certificates is a source of the webhooks' serving certificate.
type Certificates string

// The sources.
const (
	// Issued certificates are made by Rollcall and put in ${CERT_DIR}.
	Issued Certificates = "issued"
	// InSecret means that the controller keeps its own in a Secret, which a kubelet would mount at ${CERT_DIR}.
	InSecret Certificates = "secret"
	// SelfManaged means that the controller writes its own certificate and webhook addresses.
	SelfManaged Certificates = "self"
)

// CertificateSources lists the sources.
func CertificateSources() []Certificates { return []Certificates{Issued, InSecret, SelfManaged} }

// Canary is a reaction that only a live controller shows.
type Canary string

// The reactions.
const (
	// Create is giving a fresh workload a pod, and lifting its gate if it is queued.
	Create Canary = "create"
	// Repair is replacing a pod that cannot pull its image, once the template is fixed.
	Repair Canary = "repair"
)

// Canaries lists the reactions.
func Canaries() []Canary { return []Canary{Create, Repair} }

// Enforcer is the one value of Controller.Builtin.
const Enforcer = "enforcer"

// Runs reports whether there is a program to start, and not only manifests to apply. A chart alone runs the image that it names.
func (c *Controller) Runs() bool {
	return c.namesProgram() || c != nil && c.Chart != nil && c.Chart.From != ""
}

func (c *Controller) namesProgram() bool {
	return c != nil && (len(c.Command) > 0 || c.Image != "" || c.Module != "" || c.Builtin != "")
}

var (
	variable      = regexp.MustCompile(`\$\{([A-Z_]+)(?::([a-z0-9-]+))?\}`)
	variableNames = []string{"DIR", "CERT_DIR", "HOST", "PORT", "NAMESPACE", "API_SERVER", "KUBECONFIG", "IMAGE", "ARCH"}
)

// Expand replaces each ${NAME} and ${NAME:argument} in text that has a value, and leaves the rest to the program.
func Expand(text string, value func(name, argument string) string) string {
	return variable.ReplaceAllStringFunc(text, func(match string) string {
		if parts := variable.FindStringSubmatch(match); slices.Contains(variableNames, parts[1]) {
			return cmp.Or(value(parts[1], parts[2]), match)
		}
		return match
	})
}

// validate returns the first fault and the key that has it.
func (c *Controller) validate() (string, error) {
	sources := 0
	for _, set := range []bool{len(c.Command) > 0, c.Image != "" || c.Module != "", c.Builtin != ""} {
		if set {
			sources++
		}
	}
	switch {
	case sources > 1:
		return "", errors.New("set one of command, image, module and builtin (image may stand beside module)")
	case sources == 0 && len(c.Manifests) == 0 && c.Chart == nil:
		return "", errors.New("set command, image, module or chart, or leave controller out if the cluster already has it")
	case c.Package != "" && (c.Module == "" || !filepath.IsLocal(c.Package)):
		return "package", errors.New("package is a path within module, such as cmd/manager")
	case slices.ContainsFunc(c.ProgramAt, func(at string) bool { return !isFilePath(at) }):
		return "programAt", errors.New("programAt lists absolute paths of files, such as /manager")
	case c.PerCase && len(c.Command) == 0 && c.Module == "":
		return "perCase", errors.New("perCase runs the controller on the host, so it needs command or module")
	case c.PerCase && len(c.HostPorts) > 0:
		return "hostPorts", errors.New("with perCase several processes run at once, so they cannot have one port")
	case slices.ContainsFunc(slices.Collect(maps.Values(c.HostPorts)), func(port int) bool { return port < 1 || port > 65535 }):
		return "hostPorts", errors.New("a port is between 1 and 65535")
	case c.Health != "" && !strings.HasPrefix(c.Health, "http://"):
		return "health", errors.New("health is a URL such as http://127.0.0.1:${PORT:health}/readyz")
	}
	for _, check := range []struct {
		key  string
		set  bool
		test func() error
	}{
		{"command", len(c.Command) > 0, c.checkCommand},
		{"module", c.Module != "", func() error { return checkModule(c.Module) }},
		{"image", c.Image != "", func() error { _, err := name.ParseReference(c.Image); return err }},
		{"builtin", c.Builtin != "", func() error { return suggest.Check("built-in controller", c.Builtin, []string{Enforcer}) }},
		{"canary", c.Canary != "", func() error { return suggest.Check("canary", c.Canary, Canaries()) }},
		{"certificates", c.Certificates != "", func() error { return suggest.Check("source", c.Certificates, CertificateSources()) }},
	} {
		if check.set {
			if err := check.test(); err != nil {
				return check.key, err
			}
		}
	}
	for _, file := range slices.Sorted(maps.Keys(c.Files)) {
		if !filepath.IsLocal(file) || filepath.Base(file) != file {
			return "files", fmt.Errorf("%q is not a plain file name", file)
		}
	}
	if c.Chart != nil {
		if key, err := c.validateChart(); err != nil {
			return "chart." + key, err
		}
	}
	for i, manifest := range c.Manifests {
		if err := c.checkPath(manifest); err != nil {
			return fmt.Sprintf("manifests.%d", i), err
		}
	}
	return "", nil
}

func isFilePath(text string) bool { return path.IsAbs(text) && path.Clean(text) == text && text != "/" }

func (c *Controller) checkCommand() error {
	if _, err := exec.LookPath(c.Command[0]); err != nil {
		return fmt.Errorf("cannot run %s: %w. Build it first; a path with a slash is relative to this file", c.Command[0], errors.Unwrap(err))
	}
	return nil
}

func checkModule(source string) error {
	modulePath, version, _ := strings.Cut(source, "@")
	if version == "" || version != module.CanonicalVersion(version) {
		return errors.New("a module needs an exact version, as in example.com/operator@v1.2.3")
	}
	return module.Check(modulePath, version)
}
