package install

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/host/process"
	"github.com/rollcall/rollcall/internal/host/web"
)

// variables holds the values of a target file's ${...}.
type variables struct {
	dir, certDir, host string
	// These have a value only in some places, and are left to the program elsewhere.
	namespace, apiServer, kubeconfig, image, arch string
	ports                                         map[string]int
	// pick chooses a port that ports lacks.
	pick func() (int, error)
	err  error
}

func (v *variables) port(name string) int {
	if v.ports[name] == 0 {
		port, err := v.pick()
		v.ports[name], v.err = port, cmp.Or(v.err, err)
	}
	return v.ports[name]
}

func (v *variables) expand(text string) string {
	return target.Expand(text, func(name, argument string) string {
		switch name {
		case "DIR":
			return v.dir
		case "CERT_DIR":
			return v.certDir
		case "HOST":
			return v.host
		case "NAMESPACE":
			return v.namespace
		case "API_SERVER":
			return v.apiServer
		case "KUBECONFIG":
			return v.kubeconfig
		case "IMAGE":
			return v.image
		case "ARCH":
			return v.arch
		}
		return strconv.Itoa(v.port(argument))
	})
}

func (v *variables) expandAll(texts []string) (expanded []string) {
	for _, text := range texts {
		expanded = append(expanded, v.expand(text))
	}
	return expanded
}

func (i *Installation) startOnHost(ctx context.Context) error {
	// The manifests' own pods would be a second copy of the controller.
	objects := slices.DeleteFunc(slices.Clone(i.manifests), func(object *unstructured.Unstructured) bool {
		return slices.Contains([]string{"Deployment", "DaemonSet", "StatefulSet", "Job", "Pod"}, object.GetKind())
	})
	hasWebhooks := len(webhooksOf(objects)) > 0 || slices.ContainsFunc(objects, isWebhookConfiguration)
	if hasWebhooks && !i.traits.ReachesHost {
		return errors.New("the controller has webhooks, and an existing cluster cannot call a program on this host. " +
			"Give the target an image, or install it yourself")
	}
	if i.spec.PerCase {
		if hasWebhooks {
			return errors.New("the controller has webhooks, and with perCase there is no one process to serve them. List their kinds in skip.kinds")
		}
		return i.apply(ctx, objects)
	}
	v, err := i.hostVariables(i.dir, i.Kubeconfig)
	if err != nil {
		return err
	}
	advertised := v.host
	if node, real := i.cluster.(Node); real && hasWebhooks {
		if v.host, advertised, err = node.HostAddress(ctx); err != nil {
			return err
		}
	}
	if err := cmp.Or(i.writeHostFiles(v), i.routeToHost(objects, advertised, v.port("webhook"), v.certDir)); err != nil {
		return err
	}
	program := i.hostProgram(v)
	if err := cmp.Or(v.err, i.apply(ctx, objects)); err != nil {
		return err
	}
	if err := i.stopOutgoing(); err != nil {
		return err
	}
	i.setProgram(program)
	i.stop = program.Kill
	return program.Restart(ctx)
}

// ProgramFor returns a process of a controller that runs once for each case. It has yet to be started.
// kubeconfig may be empty, for the cluster's own.
func (i *Installation) ProgramFor(namespace, kubeconfig string) (*process.Program, error) {
	v, err := i.hostVariables(filepath.Join(i.dir, namespace), kubeconfig)
	if err != nil {
		return nil, err
	}
	v.namespace = namespace
	err = i.writeHostFiles(v)
	program := i.hostProgram(v)
	return program, cmp.Or(err, v.err)
}

func (i *Installation) hostVariables(dir, kubeconfig string) (*variables, error) {
	v := &variables{
		dir: dir, host: "127.0.0.1", ports: map[string]int{}, pick: process.FreePort,
		kubeconfig: cmp.Or(kubeconfig, i.cluster.GetKubeconfig()),
		// This is where controller-runtime looks by default, since dir is the program's TMPDIR.
		certDir: filepath.Join(dir, "k8s-webhook-server", "serving-certs"),
	}
	maps.Copy(v.ports, i.spec.HostPorts)
	access, err := clientcmd.BuildConfigFromFlags("", v.kubeconfig)
	if err != nil {
		return nil, err
	}
	v.apiServer = access.Host
	return v, nil
}

func (i *Installation) writeHostFiles(v *variables) error {
	files := map[string][]byte{}
	for name, content := range i.spec.Files {
		files[name] = []byte(v.expand(content))
	}
	return cmp.Or(os.MkdirAll(v.certDir, 0o700), writeFiles(v.dir, files))
}

func (i *Installation) hostProgram(v *variables) *process.Program {
	path, words := i.binary, []string{i.spec.Module}
	if i.spec.Builtin != "" {
		words = []string{enforcerName}
	} else if len(i.spec.Command) > 0 {
		words = v.expandAll(i.spec.Command)
		path = words[0]
	}
	args := slices.Concat(words[1:], v.expandAll(i.spec.Args))

	// In a pod, these would lead the controller to the cluster that the pod is in.
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "KUBERNETES_") })
	env = slices.Concat(process.LowOverheadEnv(), env, []string{"TMPDIR=" + v.dir})
	for _, added := range []map[string]string{i.spec.Env, i.spec.HostEnv} {
		for _, name := range slices.Sorted(maps.Keys(added)) {
			env = append(env, name+"="+v.expand(added[name]))
		}
	}
	env = append(env, "KUBECONFIG="+v.kubeconfig)

	health, mounted := v.expand(i.spec.Health), i.spec.Certificates != target.InSecret
	answers := web.Answers(&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}, health)
	return &process.Program{
		Name: "the controller " + filepath.Base(words[0]), Log: filepath.Join(v.dir, "controller.log"),
		Command: func() *exec.Cmd {
			cmd := exec.Command(path, args...)
			cmd.Args[0], cmd.Env, cmd.Dir = words[0], env, cmp.Or(i.spec.Dir, v.dir)
			return cmd
		},
		Ready: func(ctx context.Context) error {
			if !mounted {
				if err := i.mountSecrets(ctx, v.certDir); err != nil {
					return err
				}
				mounted = true
			}
			if health == "" {
				return nil
			}
			return answers(ctx)
		},
	}
}
