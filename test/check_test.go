package test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/judge"
)

const secretValue = "hunter2-do-not-leak"

const manifest = `apiVersion: v1
kind: Secret
metadata: {name: db}
stringData: {password: ` + secretValue + `}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
  namespace: prod
  annotations: {kubectl.kubernetes.io/last-applied-configuration: ` + secretValue + `}
spec:
  podManagementPolicy: POLICY
  replicas: 2
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      serviceAccountName: db
      priorityClassName: critical
      nodeSelector: {disk: fast}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db}}}]
      initContainers: [{name: migrate, image: example.com/migrate:1}]
      containers:
        - name: db
          image: example.com/db:1
          args: [--password=` + secretValue + `]
          env:
            - {name: TOKEN, value: ` + secretValue + `}
            - {name: PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}
          resources: {limits: {example.com/gpu: 1}}
          volumeMounts: [{name: data, mountPath: /data}, {name: settings, mountPath: /etc/db}]
      volumes: [{name: settings, configMap: {name: settings}}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {storageClassName: gp3, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Ti}}}
`

func TestCheckFindsWhatGetsStuckAndWhatFixesIt(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("db.yaml", strings.Replace(manifest, "POLICY", "OrderedReady", 1))
	output := u.rollcall(1, "check", "-f", "db.yaml", "--deadline", shortDeadline, "--scenario", "*-rollback", "--scenario", "rolling-update")
	for _, said := range []string{
		"db will get stuck in 2 of 3 scenarios", "no readiness probe", "Secret db", "ConfigMap settings", "StorageClass gp3", "ServiceAccount db",
		"Fixes all 2. db: Set spec.podManagementPolicy: Parallel", "Fixes all 2. db: Install rollcall-enforcer",
	} {
		u.Expect(output).To(ContainSubstring(said))
	}
	u.Expect(output).NotTo(ContainSubstring(secretValue))
	u.Expect(filepath.WalkDir(filepath.Join(u.dir, "_artifacts"), func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path)
		u.Expect(string(content)).NotTo(ContainSubstring(secretValue), path)
		return err
	})).To(Succeed())
}

func TestCheckPassesAParallelSetFromStandardInput(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	cmd := u.command("check", "-f", "-")
	cmd.Stdin = strings.NewReader(strings.Replace(manifest, "POLICY", "Parallel", 1))
	output, err := cmd.CombinedOutput()
	u.Expect(err).NotTo(HaveOccurred(), string(output))
	u.Expect(string(output)).To(ContainSubstring("db recovers"))
	u.Expect(u.report().Results).To(HaveEach(HaveField("Verdict", judge.Pass)))
}

func TestCheckKeepsTheBareStrategyAndAdvisesTheBlock(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("db.yaml", strings.NewReplacer("POLICY", "Parallel\n  updateStrategy: {type: RollingUpdate}", "replicas: 2", "replicas: 3").Replace(manifest))
	output := u.rollcall(1, "check", "-f", "db.yaml", "--deadline", shortDeadline, "--scenario", "fix-crashing-lower-ordinal")
	u.Expect(output).To(ContainSubstring("is unsafe in 1."))
	u.Expect(output).To(ContainSubstring("Fixes all 1. db: Add rollingUpdate: {partition: 0} to spec.updateStrategy.\n"))
}
