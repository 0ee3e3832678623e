package kindengine

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// offlineDebian is the Debian 12 that `make node-image` leaves in the engine.
const offlineDebian = "localhost/rollcall/debian:bookworm"

// Build builds an image under some names. Either of dockerfile, which is text, and dir may be empty.
// Offline, the build argument DEBIAN names a base that needs no registry.
func (e Engine) Build(ctx context.Context, names []string, dockerfile, dir string, offline bool) error {
	args := []string{"build"}
	if dockerfile != "" {
		folder, err := os.MkdirTemp("", "rollcall-image")
		if err != nil {
			return err
		}
		defer os.RemoveAll(folder)
		file := filepath.Join(folder, "Dockerfile")
		if err := os.WriteFile(file, []byte(dockerfile), 0o600); err != nil {
			return err
		}
		args = append(args, "--file="+file)
		dir = cmp.Or(dir, folder)
	}
	if offline {
		// A mirror of Debian's packages may be reachable only from the host.
		args = append(args, "--build-arg=DEBIAN="+offlineDebian, "--network=host")
	}
	for _, name := range names {
		args = append(args, "--tag="+name)
	}
	if err := e.Run(ctx, io.Discard, append(args, dir)...); err != nil {
		return fmt.Errorf("building the image %s: %w", names[0], err)
	}
	return nil
}
