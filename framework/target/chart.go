package target

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/Masterminds/semver/v3"
	jsonpatch "github.com/evanphx/json-patch/v5"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/rollcall/rollcall/framework/scenario"
)

// Chart is a Helm chart that installs the controller. Rollcall renders it, and applies the result like any other manifests.
type Chart struct {
	// From is a folder or an archive, which may be within ${MODULE}; an oci:// reference; the URL of an archive; or a name in Repository.
	From string `json:"from"`
	// Repository is the URL of a chart repository.
	Repository string `json:"repository,omitempty"`
	// Version is the exact version of a chart in a repository or a registry.
	Version string `json:"version,omitempty"`
	// Release is the release's name. It defaults to the chart's.
	Release string `json:"release,omitempty"`
	// Namespace is created for the release. It defaults to the release's name, followed by -system.
	Namespace string `json:"namespace,omitempty"`
	// ValuesFiles override the chart's defaults, each over the one before.
	ValuesFiles []string `json:"valuesFiles,omitempty"`
	// Values override ValuesFiles.
	Values scenario.Object `json:"values,omitempty"`
}

// Remote reports whether the chart has to be downloaded by itself.
func (c *Chart) Remote() bool { return c.Repository != "" || strings.Contains(c.From, "://") }

// String names the chart for a report. It is empty for nil.
func (c *Chart) String() string {
	switch {
	case c == nil:
		return ""
	case c.Version != "":
		return path.Base(c.From) + "@" + c.Version
	}
	return path.Base(c.From)
}

// keepNulls merges the chart's values again, as one patch over another. A null among them is meant for Helm, where it removes a default.
func (c *Controller) keepNulls(layers ...*Controller) error {
	if c == nil || c.Chart == nil || c.Chart.Values == nil {
		return nil
	}
	merged := []byte("{}")
	for _, layer := range layers {
		if layer == nil || layer.Chart == nil || layer.Chart.Values == nil {
			continue
		}
		patch, err := kjson.Marshal(layer.Chart.Values)
		if err == nil {
			merged, err = jsonpatch.MergeMergePatches(merged, patch)
		}
		if err != nil {
			return err
		}
	}
	return kjson.Unmarshal(merged, &c.Chart.Values)
}

// validateChart returns the first fault and the key that has it.
func (c *Controller) validateChart() (string, error) {
	chart := c.Chart
	isWeb := func(url string) bool { return strings.HasPrefix(url, "https://") || strings.HasPrefix(url, "http://") }
	versioned := chart.Repository != "" || strings.HasPrefix(chart.From, "oci://")
	_, versionErr := semver.StrictNewVersion(strings.TrimPrefix(chart.Version, "v"))
	switch {
	case chart.From == "":
		return "from", errors.New("chart.from is required: give a folder, an archive, an oci:// reference, or a name in chart.repository")
	case chart.Repository != "" && !isWeb(chart.Repository):
		return "repository", errors.New("repository is an https:// URL. For a registry, put the whole oci:// reference in chart.from")
	case chart.Repository != "" && strings.Contains(chart.From, "/"):
		return "from", errors.New("beside repository, from is only the chart's name")
	case versioned && versionErr != nil:
		return "version", errors.New("a chart from a repository or a registry needs an exact version, such as 1.2.3")
	case !versioned && chart.Version != "":
		return "version", errors.New("version picks a chart in a repository or a registry, and this chart is from neither")
	case chart.Remote() && !versioned && !isWeb(chart.From):
		return "from", errors.New("a chart's address starts with oci:// or https://")
	case chart.Release != "" && len(validation.IsDNS1123Subdomain(chart.Release)) > 0:
		return "release", errors.New("a release's name has only lower-case letters, digits, dashes and dots")
	case chart.Namespace != "" && len(validation.IsDNS1123Label(chart.Namespace)) > 0:
		return "namespace", errors.New("a namespace's name has only lower-case letters, digits and dashes")
	}
	for i, file := range chart.ValuesFiles {
		if err := c.checkPath(file); err != nil {
			return fmt.Sprintf("valuesFiles.%d", i), err
		}
	}
	if chart.Remote() {
		return "", nil
	}
	return "from", c.checkPath(chart.From)
}
