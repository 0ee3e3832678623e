package main

import (
	"debug/elf"
	"encoding/binary"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	. "github.com/onsi/gomega"
)

// programFor writes a file that is only a program's header.
func programFor(t *testing.T, machine elf.Machine) string {
	header := elf.Header64{Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Machine: uint16(machine), Version: 1}
	content, err := binary.Append(nil, binary.LittleEndian, header)
	path := filepath.Join(t.TempDir(), "program")
	NewWithT(t).Expect(os.WriteFile(path, content, 0o755), err).To(Succeed())
	return path
}

func TestOneTagServesBothArchitectures(t *testing.T) {
	g, server := NewWithT(t), httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	tag, err := name.NewTag(server.Listener.Addr().String() + "/enforcer:v1")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(run([]string{"-push", tag.String(), programFor(t, elf.EM_X86_64), programFor(t, elf.EM_AARCH64)})).To(Succeed())
	for _, arch := range []string{"amd64", "arm64"} {
		pulled, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(pulled.ConfigFile()).To(HaveField("Architecture", arch))
	}
}

func TestAnArchiveHasItsProgramsArchitecture(t *testing.T) {
	g, archive := NewWithT(t), filepath.Join(t.TempDir(), "image.tar")
	g.Expect(run([]string{programFor(t, elf.EM_AARCH64), "localhost/enforcer:v1", archive})).To(Succeed())
	saved, err := tarball.ImageFromPath(archive, nil)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(saved.ConfigFile()).To(HaveField("Architecture", "arm64"))
	g.Expect(run([]string{archive, "localhost/enforcer:v1", archive})).To(MatchError(ContainSubstring("not a Linux program")))
}
