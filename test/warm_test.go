package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/rollcall/rollcall/framework/judge"
)

func TestAWarmRunTakesUpEachChangeToTheController(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	program := func(text string) {
		u.write("controller", "#!/bin/sh\n"+text)
	}
	operator := "exec " + filepath.Join(bin, "operator") + ` "$@"`
	head := strings.Replace(chartOfTheExample(u), filepath.Join(bin, "operator"), "./controller", 1)
	program(operator)
	u.write("target.yaml", head+"  chart: {from: chart, values: {fewest: 0}}\n")

	cmd, output := u.command("run", "--warm", "--cluster", "local", "--target", "target.yaml", "--scenario", "rolling-update"), gbytes.NewBuffer()
	cmd.Stdout, cmd.Stderr = output, output
	keyboard, err := cmd.StdinPipe()
	u.Expect(err).NotTo(HaveOccurred())
	u.Expect(cmd.Start()).To(Succeed())
	await := func(words string) {
		t.Helper()
		u.Eventually(output, 3*time.Minute).Should(gbytes.Say("(?s)" + words + ".*Press Enter"))
	}
	again := func(words string) {
		t.Helper()
		_, err := keyboard.Write([]byte("\n"))
		u.Expect(err).NotTo(HaveOccurred())
		await(words)
	}
	clusters := func() []string {
		found, _ := filepath.Glob(filepath.Join(u.tmp, "*", "etcd"))
		return found
	}

	await(`\[1/1\] pass`)
	first := clusters()
	u.Expect(first).To(HaveLen(1))

	program("echo a slip; exit 1")
	again(`\[1/1\] error.*a slip`)
	u.Expect(u.report().Results).To(ConsistOf(HaveField("Verdict", judge.Error)))

	u.write("target.yaml", head+"  chrat: {}\n")
	again(`target.yaml:\d+`)

	program(operator)
	u.write("target.yaml", head+"  chart: {from: chart, values: {fewest: 0}}\n")
	again(`\[1/1\] pass`)
	u.Expect(clusters()).To(Equal(first))

	// Only the manifests change, and not the target that names them.
	u.write("chart/templates/all.yaml", strings.Replace(u.read("chart/templates/all.yaml"), "{{ .Values.fewest }}", "5", 1))
	again("greater than or equal to 5")
	u.Expect(clusters()).To(And(HaveLen(1), Not(Equal(first))))

	u.Expect(keyboard.Close()).To(Succeed())
	u.Expect(exitCode(cmd.Wait())).To(Equal(3))
	u.Expect(os.ReadDir(u.tmp)).To(BeEmpty())
}

func TestAWarmRunTakesOneTarget(t *testing.T) {
	u := newQuickUser(t)
	u.Expect(u.run(2, "--warm")).To(ContainSubstring("needs one --target"))
}
