package programs

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/rollcall/rollcall/internal/web"
)

// silence is how long a server may say nothing before building is the better bet.
const silence = 4 * time.Second

func transport() *http.Transport {
	return &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: silence}).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return impatientConn{conn}, nil
	}}
}

type impatientConn struct{ net.Conn }

func (c impatientConn) Read(buffer []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(silence)); err != nil {
		return 0, err
	}
	return c.Conn.Read(buffer)
}

// downloadRelease leaves either every program in dir, verified, or none.
func (c Cache) downloadRelease(ctx context.Context, version string, programs []string, dir string) error {
	client := &http.Client{Transport: transport()}
	defer client.CloseIdleConnections()
	base := strings.TrimSuffix(cmp.Or(c.Releases, os.Getenv("ROLLCALL_KUBERNETES_MIRROR"), releases), "/")
	for _, program := range programs {
		url := fmt.Sprintf("%s/%s/bin/linux/%s/%s", base, version, runtime.GOARCH, program)
		c.Say("Downloading %s", url)
		if err := downloadVerified(ctx, client, url, filepath.Join(dir, program)); err != nil {
			for _, program := range programs {
				_ = os.Remove(filepath.Join(dir, program))
			}
			return err
		}
	}
	return nil
}

func downloadVerified(ctx context.Context, client *http.Client, url, file string) error {
	var published []byte
	err := web.Get(ctx, client, url+".sha256", func(body io.Reader) (err error) {
		published, err = io.ReadAll(io.LimitReader(body, 2*sha256.Size))
		return err
	})
	if err != nil {
		return err
	}
	sum := sha256.New()
	if err := web.Get(ctx, client, url, func(body io.Reader) error { return saveProgram(file, io.TeeReader(body, sum)) }); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != string(published) {
		return fmt.Errorf("%s does not match its checksum", url)
	}
	return nil
}

func saveProgram(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// extractEntrypoint saves the program that a published image runs.
func (c Cache) extractEntrypoint(ctx context.Context, image, file string) (err error) {
	defer func() {
		if err != nil {
			_ = os.Remove(file)
		}
	}()
	reference, err := name.ParseReference(image)
	if err != nil {
		return err
	}
	c.Say("Downloading %s", image)
	pulled, err := remote.Image(reference, remote.WithContext(ctx), remote.WithTransport(transport()),
		remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH}),
		remote.WithRetryPredicate(func(error) bool { return false }), remote.WithRetryStatusCodes())
	if err != nil {
		return err
	}
	config, err := pulled.ConfigFile()
	if err != nil {
		return err
	}
	command := slices.Concat(config.Config.Entrypoint, config.Config.Cmd)
	if len(command) == 0 || config.Architecture != runtime.GOARCH {
		return fmt.Errorf("it has no entrypoint for %s", runtime.GOARCH)
	}
	layers, err := pulled.Layers()
	if err != nil {
		return err
	}
	for _, layer := range slices.Backward(layers) {
		if found, err := extractFile(layer, path.Join("/", command[0]), file); err != nil {
			return err
		} else if found {
			return checkStatic(file)
		}
	}
	return fmt.Errorf("it has no file %s", command[0])
}

// extractFile reads the layer to its end, which is when its digest is checked.
func extractFile(layer v1.Layer, wanted, file string) (found bool, err error) {
	content, err := layer.Uncompressed()
	if err != nil {
		return false, err
	}
	defer content.Close()
	for archive := tar.NewReader(content); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, content)
			return found, err
		}
		if err == nil && header.Typeflag == tar.TypeReg && path.Join("/", header.Name) == wanted {
			found, err = true, saveProgram(file, archive)
		}
		if err != nil {
			return false, err
		}
	}
}

func checkStatic(path string) error {
	program, err := elf.Open(path)
	if err != nil {
		return fmt.Errorf("its entrypoint is not a program: %w", err)
	}
	defer program.Close()
	if slices.ContainsFunc(program.Progs, func(segment *elf.Prog) bool { return segment.Type == elf.PT_INTERP }) {
		return errors.New("its entrypoint needs the image's libraries")
	}
	return nil
}
