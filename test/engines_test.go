package test

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/judge"
)

// withDocker runs the binary beside a stand-in Docker, which answers with the branches of a shell's case statement.
func (u *user) withDocker(branches string, code int, args ...string) string {
	u.write("docker", "#!/bin/sh\ncase \"$*\" in\n-v) echo 'Docker version 29.1.3, build f52814d' ;;\n"+branches+"\nesac\n")
	cmd := u.command(args...)
	cmd.Env = append(cmd.Env, "PATH="+u.dir, "KIND_EXPERIMENTAL_PROVIDER=")
	output, err := cmd.CombinedOutput()
	u.ExpectWithOffset(1, exitCode(err)).To(Equal(code), string(output))
	return string(output)
}

func TestOnlyAutoFallsBackWhenKindDoesNotStart(t *testing.T) {
	t.Parallel()
	// A rootless engine without delegated cgroups starts containers, and kind refuses it.
	const rootless = `*"{{json .}}") echo '{"CgroupDriver": "none", "CgroupVersion": "2", "SecurityOptions": ["name=rootless", "name=cgroupns"]}' ;;`
	u := newUser(t)
	run := []string{"run", "--target", "deployment", "--scenario", "rolling-update,partitioned-canary"}
	u.Expect(u.withDocker(rootless, 0, run...)).To(MatchRegexp(`Cluster: local \(a kind cluster did not start: .*Delegate=yes`))
	whole := u.report()
	u.Expect(whole).To(And(HaveField("Cluster", "local"), HaveField("ClusterReason", ContainSubstring("Delegate=yes"))))
	u.Expect(whole.Results).To(And(
		HaveEach(HaveField("Cluster", "local")),
		ContainElement(And(HaveField("Verdict", judge.Pass), HaveField("Rerun", ContainSubstring("--cluster local"))))))

	u.Expect(u.withDocker(rootless, 3, append(run, "--cluster", "kind")...)).To(ContainSubstring("Delegate=yes"))
	u.Expect(u.report().Cluster).To(Equal("kind"))
	u.Expect(u.withDocker(rootless, 0, "prepare", "--target", "deployment")).To(HavePrefix("Cluster: kind"))
	u.Expect(os.ReadDir(u.tmp)).To(BeEmpty())
}

func TestAGateThatKindsKubeletLacksIsUnsupported(t *testing.T) {
	t.Parallel()
	const older = `*--entrypoint=kubelet*StatefulSetRecreateStrategy*) echo 'E1226 09:57:11.007897 1 run.go:72] "command failed"' \
		'err="failed to set feature gates from initial flags-based config: unrecognized feature gate: StatefulSetRecreateStrategy"' >&2; exit 1 ;;`
	u := newQuickUser(t)
	u.withDocker(older, 3, "run", "--target", "statefulset-recreate", "--scenario", "rolling-update")
	u.Expect(u.report().Results).To(HaveEach(And(
		HaveField("Cluster", "kind"), HaveField("Verdict", judge.Unsupported), HaveField("Reason", ContainSubstring("unrecognized feature gate")))))
}
