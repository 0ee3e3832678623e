package kindengine

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Machine is what the engine's containers run on, which is a VM on macOS and under Docker Desktop.
// A field is zero if it is unknown, or sets no bound.
type Machine struct {
	Cores, MemoryMiB int
	// Inotify is how many inotify instances all nodes share.
	// It is set on cgroup v2, where containerd takes one for each container.
	Inotify int
	// Tasks is how many processes and threads one node may have.
	Tasks int
}

// Machine asks the engine, and a container of an image that it has.
func (e Engine) Machine(ctx context.Context, image string) (m Machine) {
	format := "{{.NCPU}} {{.MemTotal}}"
	if e == Podman {
		format = "{{.Host.CPUs}} {{.Host.MemTotal}}"
	}
	var bytes int64
	size, _ := e.output(ctx, "info", "--format", format)
	_, _ = fmt.Sscan(size, &m.Cores, &bytes)
	m.MemoryMiB = int(bytes >> 20)

	// Only one of the last two files exists, so cat always fails.
	limits, _ := e.inContainer(ctx, image, "cat", "/proc/sys/fs/inotify/max_user_instances", "/sys/fs/cgroup/pids.max",
		"/sys/fs/cgroup/pids/pids.max")
	inotify, tasks, _ := strings.Cut(limits, "\n")
	m.Tasks, _ = strconv.Atoi(tasks)
	if !e.HasCgroupV1(ctx) {
		m.Inotify, _ = strconv.Atoi(inotify)
	}
	return m
}

// Capacity is how much a machine can carry at once.
type Capacity struct {
	// Cases is for each cluster, and so is HeavyCases, for those that run a real database.
	Clusters, Cases, HeavyCases int
	// Advice names the limit that holds the cases back, and how to raise it. It is empty if none does.
	Advice string
}

// Capacity estimates generously what a cluster and a case of four pods take, since running out distorts verdicts.
func (m Machine) Capacity() Capacity {
	const (
		// A cluster takes about two cores while it starts its cases, and one more cluster can wait for its own meanwhile.
		coresPerCluster, memoryPerCluster = 2, 3 << 10
		// A second cluster is worth starting only if each has room for this many cases.
		fewCases, maxCases = 8, 32

		idleMemory, caseMemory                = 1280, 48
		hostInotify, idleInotify, caseInotify = 20, 40, 8
		idleTasks, caseTasks                  = 500, 64

		// Three instances of PostgreSQL and their client take about a quarter of a core while they start, and 300 MiB.
		heavyCasesPerCore, heavyCaseMemory = 3, 512
	)
	memory, inotify := unbounded(m.MemoryMiB), unbounded(m.Inotify)-hostInotify
	c := Capacity{Cases: maxCases}
	c.Clusters = max(min(m.Cores/coresPerCluster+1, memory/memoryPerCluster, inotify/(idleInotify+fewCases*caseInotify)), 1)
	for _, bound := range []struct {
		cases  int
		advice string
	}{
		{
			(memory/c.Clusters - idleMemory) / caseMemory,
			fmt.Sprintf("the engine has %d MiB of memory to use. Give it 4 GiB", m.MemoryMiB),
		},
		{(inotify/c.Clusters - idleInotify) / caseInotify,
			fmt.Sprintf("the engine's machine allows %d inotify instances. "+
				"Raise that there: sysctl fs.inotify.max_user_instances=8192", m.Inotify)},
		{(unbounded(m.Tasks) - idleTasks) / caseTasks, fmt.Sprintf("the engine allows a node %d tasks. For Podman, "+
			"set pids_limit = 0 in containers.conf", m.Tasks)},
	} {
		if cases := max(bound.cases, 1); cases < c.Cases {
			c.Cases, c.Advice = cases, bound.advice
		}
	}
	c.HeavyCases = max(min(c.Cases, heavyCasesPerCore*m.Cores, (memory/c.Clusters-idleMemory)/heavyCaseMemory), 1)
	return c
}

func unbounded(limit int) int {
	if limit <= 0 {
		return math.MaxInt32
	}
	return limit
}
