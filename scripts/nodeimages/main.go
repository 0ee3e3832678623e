// Command nodeimages adds what comes from Go to a node's root folder: the
// Kubernetes programs, and the images that the node needs. scripts/node-image.sh runs it.
package main

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rollcall/rollcall/internal/host/image"
	"github.com/rollcall/rollcall/internal/host/programs"
	"github.com/rollcall/rollcall/internal/workload/app"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: nodeimages VERSION ROOT")
	}
	if err := fill(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func fill(ctx context.Context, version, root string) error {
	cache := programs.Cache{Progress: func(message string) { fmt.Println(message) }}
	plane, err := cache.Kubernetes(ctx, version, "linux", programs.ControlPlane()...)
	if err != nil {
		return err
	}
	etcd, err := cache.Etcd(ctx)
	if err != nil {
		return err
	}
	tools, err := cache.Kubernetes(ctx, version, "linux", "kubelet", "kubeadm", "kubectl", "kube-proxy")
	if err != nil {
		return err
	}
	for _, tool := range []string{"kubelet", "kubeadm", "kubectl"} {
		if err := exec.Command("install", filepath.Join(tools, tool), filepath.Join(root, "usr/bin")).Run(); err != nil {
			return err
		}
	}
	wanted, err := exec.Command(filepath.Join(tools, "kubeadm"), "config", "images", "list", "--kubernetes-version", version).Output()
	if err != nil {
		return fmt.Errorf("asking kubeadm for its images: %w", err)
	}
	tag := func(name string) string { return string(regexp.MustCompile(`\S+/` + name + `:\S+`).Find(wanted)) }
	single := func(name, program string) image.Image {
		return image.Image{Tag: tag(name), Files: map[string]string{"/usr/local/bin/" + name: program}}
	}

	proxy := single("kube-proxy", filepath.Join(tools, "kube-proxy"))
	if err := addIPTables(&proxy, root); err != nil {
		return err
	}
	busybox, err := busyboxIn(root)
	if err != nil {
		return err
	}
	// The sandbox image's name is the one in kind's containerd configuration.
	images := []image.Image{single("etcd", etcd), proxy, busybox("registry.k8s.io/pause:3.10", "sleep", "2147483647")}
	images = append(images, image.Image{
		Tag: tag("coredns"), Files: map[string]string{"/coredns": filepath.Join(root, "images/coredns")}, Entrypoint: []string{"/coredns"},
	})
	for _, program := range programs.ControlPlane() {
		images = append(images, single(program, filepath.Join(plane, program)))
	}
	for _, name := range app.Images() {
		images = append(images, busybox(name, "sh"))
	}
	for i, one := range images {
		if err := one.Save(filepath.Join(root, "images", fmt.Sprintf("%d.tar", i))); err != nil {
			return err
		}
	}
	return nil
}

// busyboxIn returns a function that makes an image of the node's busybox, with all of its applets.
func busyboxIn(root string) (func(tag string, entrypoint ...string) image.Image, error) {
	program := filepath.Join(root, "bin/busybox")
	applets, err := exec.Command(program, "--list").Output()
	if err != nil {
		return nil, fmt.Errorf("listing the applets of busybox: %w", err)
	}
	links := map[string]string{}
	for applet := range strings.FieldsSeq(string(applets)) {
		links["/bin/"+applet] = "busybox"
	}
	delete(links, "/bin/busybox")
	return func(tag string, entrypoint ...string) image.Image {
		return image.Image{Tag: tag, Files: map[string]string{"/bin/busybox": program}, Links: links, Entrypoint: entrypoint}
	}, nil
}

// addIPTables gives kube-proxy the node's own iptables, with the libraries and extensions that it loads.
func addIPTables(proxy *image.Image, root string) error {
	proxy.Links = map[string]string{}
	const program = "/usr/sbin/xtables-legacy-multi"
	for _, name := range []string{"iptables", "iptables-save", "iptables-restore", "ip6tables", "ip6tables-save", "ip6tables-restore"} {
		proxy.Links["/usr/sbin/"+name] = program
	}
	libraries, err := exec.Command("chroot", root, "ldd", program).Output()
	if err != nil {
		return fmt.Errorf("listing the libraries of iptables: %w", err)
	}
	files := append(regexp.MustCompile(`/\S+`).FindAllString(string(libraries), -1), program)
	for _, pattern := range []string{"usr/lib/*/xtables/*", "usr/lib/*/libm.so.*"} {
		matches, _ := fs.Glob(os.DirFS(root), pattern)
		for _, match := range matches {
			files = append(files, "/"+match)
		}
	}
	for _, file := range files {
		resolved, err := exec.Command("chroot", root, "realpath", file).Output()
		if err != nil {
			return err
		}
		proxy.Files[file] = filepath.Join(root, strings.TrimSpace(string(resolved)))
	}
	return nil
}
