package local

import (
	"context"
	"crypto/rand"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/rollcall/rollcall/internal/host/pki"
	"github.com/rollcall/rollcall/internal/host/process"
	"github.com/rollcall/rollcall/internal/host/provider"
	"github.com/rollcall/rollcall/internal/host/web"
	"github.com/rollcall/rollcall/internal/node"
	"github.com/rollcall/rollcall/internal/text/names"
)

const (
	loopback        = "127.0.0.1"
	manager         = "kube-controller-manager"
	workloadManager = manager + "-for-workloads"
	// etcd listens on sockets in the cluster's private folder, which spares it TLS. It takes a URL's host and port for the
	// name of a file in the working folder. A whole path could be too long for a socket.
	etcdSocket  = "etcd-client:0"
	etcdURL     = "unix://" + etcdSocket
	etcdPeerURL = "unix://etcd-peer:0"
)

// configure picks ports, writes fresh credentials, and sets out how each program is run.
func (c *Cluster) configure() error {
	var apiPort, managerPort, workloadsPort, schedulerPort int
	for _, port := range []*int{&apiPort, &managerPort, &workloadsPort, &schedulerPort} {
		var err error
		if *port, err = process.FreePort(); err != nil {
			return err
		}
	}
	file := func(name string) string { return filepath.Join(c.folder.Path, name) }
	url := func(port int) string { return fmt.Sprintf("https://%s:%d", loopback, port) }
	config, err := writeCredentials(file, url(apiPort))
	if err != nil {
		return err
	}
	if err := errors.Join(provider.WriteKubeconfig(config, file("kubeconfig")), c.Connect(file("kubeconfig"))); err != nil {
		return err
	}
	// The API server checks a certificate's signature again on every request, which is a twelfth of its work.
	insider := &rest.Config{
		Host: config.Host, BearerToken: rand.Text(), TLSClientConfig: rest.TLSClientConfig{CAData: config.CAData},
	}
	tokens := []byte(insider.BearerToken + ",rollcall-admin,rollcall-admin,system:masters\n")
	err = errors.Join(
		os.WriteFile(file("tokens.csv"), tokens, 0o600),
		provider.WriteKubeconfig(insider, file("insider.kubeconfig")),
		c.ConnectTo(insider, file("kubeconfig")))
	if err != nil {
		return err
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}

	ca, cert, key := file("ca.crt"), file("server.crt"), file("server.key")
	component := func(name string, path func() string, ready func(context.Context) error, args ...string) *process.Program {
		return &process.Program{Name: name, Log: file(name + ".log"), Ready: ready,
			Command: func() *exec.Cmd {
				cmd := exec.Command(path(), args...)
				cmd.Dir = filepath.Dir(ca)
				// The user's ETCD_* and KUBE* variables must not reach the programs.
				cmd.Env = append(process.LowOverheadEnv(), "PATH="+os.Getenv("PATH"))
				return cmd
			}}
	}
	kubernetes := func(name string, port int, health string, args ...string) *process.Program {
		args = append(args, "--bind-address="+loopback, fmt.Sprintf("--secure-port=%d", port), "--tls-cert-file="+cert,
			"--tls-private-key-file="+key)
		if len(c.options.FeatureGates) > 0 {
			args = append(args, "--feature-gates="+names.FeatureGates(c.options.FeatureGates))
		}
		return component(name, func() string { return c.pathOf(name) }, web.Answers(client, url(port)+health), args...)
	}
	asClient := func(kubeconfig string, args ...string) []string {
		return append(args, "--kubeconfig="+kubeconfig, "--leader-elect=false", "--kube-api-qps=1000", "--kube-api-burst=2000")
	}
	newManager := func(name string, port int, kubeconfig, controllers string) *process.Program {
		return kubernetes(name, port, "/healthz", asClient(kubeconfig,
			"--controllers="+controllers, "--root-ca-file="+ca, "--service-account-private-key-file="+key,
			"--concurrent-statefulset-syncs=16", "--pvclaimbinder-sync-period=2s", "--v=2", "--profiling=false",
			"--horizontal-pod-autoscaler-sync-period=2s",
			// Each case's lost node is dealt with at once, however many others are lost.
			"--node-monitor-period=1s", "--node-monitor-grace-period="+node.Grace.String(),
			"--node-eviction-rate=100", "--secondary-node-eviction-rate=100", "--large-cluster-size-threshold=0")...)
	}
	c.newWorkloadManager = func(kubeconfig string) *process.Program {
		return newManager(workloadManager, workloadsPort, kubeconfig, strings.Join(workloadControllers, ","))
	}
	// The API server waits for etcd to answer there.
	listens := func(context.Context) error {
		_, err := os.Stat(file(etcdSocket))
		return err
	}
	c.components = []*process.Program{
		component("etcd", func() string { return c.etcdPath }, listens,
			"--data-dir="+file("etcd"), "--unsafe-no-fsync", "--log-level=error", "--enable-grpc-gateway=false",
			"--listen-client-urls="+etcdURL, "--advertise-client-urls="+etcdURL,
			"--listen-peer-urls="+etcdPeerURL, "--initial-advertise-peer-urls="+etcdPeerURL, "--initial-cluster=default="+etcdPeerURL),
		kubernetes("kube-apiserver", apiPort, "/readyz", "--etcd-servers="+etcdURL,
			"--client-ca-file="+ca, "--token-auth-file="+file("tokens.csv"), "--authorization-mode=RBAC", "--allow-privileged",
			"--service-account-issuer=https://kubernetes.default.svc", "--service-account-key-file="+key,
			"--service-account-signing-key-file="+key,
			"--service-cluster-ip-range=10.96.0.0/16", "--advertise-address="+loopback, "--endpoint-reconciler-type=none",
			// A simulated node is Ready from the start.
			"--enable-priority-and-fairness=false", "--disable-admission-plugins=TaintNodesByCondition"),
		newManager(manager, managerPort, file("insider.kubeconfig"), c.controllers()),
		kubernetes("kube-scheduler", schedulerPort, "/healthz", asClient(file("insider.kubeconfig"))...),
	}
	return nil
}

// writeCredentials makes an authority for this cluster alone, and returns an administrator's way in.
func writeCredentials(file func(string) string, server string) (*rest.Config, error) {
	authority, err := pki.NewAuthority()
	if err != nil {
		return nil, err
	}
	serving, err := authority.Issue(pkix.Name{CommonName: "rollcall-control-plane"}, loopback, "localhost")
	if err != nil {
		return nil, err
	}
	admin, err := authority.IssueRSA(pkix.Name{CommonName: "rollcall-admin", Organization: []string{"system:masters"}})
	if err != nil {
		return nil, err
	}
	config := &rest.Config{
		Host: server, TLSClientConfig: rest.TLSClientConfig{CAData: authority.Cert, CertData: admin.Cert, KeyData: admin.Key},
	}
	return config, errors.Join(
		os.WriteFile(file("ca.crt"), authority.Cert, 0o600),
		os.WriteFile(file("server.crt"), serving.Cert, 0o600),
		os.WriteFile(file("server.key"), serving.Key, 0o600))
}
