package target

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/name"
)

// Image is one that Rollcall puts on the nodes before any case. With neither Dockerfile nor Context, it is taken
// from the container engine, or else pulled.
type Image struct {
	// Names are the image's names, each with its tag.
	Names []string `json:"names"`
	// Dockerfile is the text to build it from.
	Dockerfile string `json:"dockerfile,omitempty"`
	// Context is the folder to build it in. Without Dockerfile, that must have a file named Dockerfile.
	Context string `json:"context,omitempty"`
}

// Built reports whether Rollcall builds the image.
func (i Image) Built() bool { return i.Dockerfile != "" || i.Context != "" }

func (i Image) validate() (string, error) {
	if len(i.Names) == 0 {
		return "", errors.New("an image needs names, as in [localhost/postgresql:17.2]")
	}
	for n, one := range i.Names {
		if err := checkImage(one); err != nil {
			return fmt.Sprintf("names.%d", n), err
		}
	}
	if i.Context == "" {
		return "", nil
	}
	needed := filepath.Join(i.Context, "Dockerfile")
	if i.Dockerfile != "" {
		needed = i.Context + "/."
	}
	if _, err := os.Stat(needed); err != nil {
		return "context", fmt.Errorf("cannot read %s: %w", needed, errors.Unwrap(err))
	}
	return "", nil
}

func checkImage(image string) error {
	if _, err := name.ParseReference(image); err != nil || image[0] == '-' {
		return fmt.Errorf("%q is not the name of an image", image)
	}
	return nil
}
