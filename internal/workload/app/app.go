// Package app defines the application that test pods run: a shell script on a stock
// busybox, steered by environment variables. The simulated node reads the same
// variables, so both kinds of node react to the same causes.
package app

import (
	_ "crypto/sha256" // reference refuses a digest whose hash is not linked in
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
)

// The variables of the application's container.
const (
	RevisionVar = "ROLLCALL_REVISION"
	BehaviorVar = "ROLLCALL_BEHAVIOR"
	// OrdinalsVar limits the behaviour to pods whose names end in one of these numbers.
	OrdinalsVar = "ROLLCALL_ORDINALS"
	// StopVar is how many seconds the application takes to exit when it is told to.
	StopVar = "ROLLCALL_STOP_SECONDS"
)

// Behavior is how the application misbehaves. The zero value is a sound one.
type Behavior string

// The behaviours.
const (
	Crash        Behavior = "crash"      // exits 1 at once
	CrashLate    Behavior = "crash-late" // exits 1 after CrashDelay
	NeverListens Behavior = "deaf"       // runs, and never opens Port
)

// Crashes reports whether the application exits 1, and after how long.
func (b Behavior) Crashes() (after time.Duration, crashes bool) {
	if b == CrashLate {
		return CrashDelay, true
	}
	return 0, b == Crash
}

const (
	// Port is where a sound application listens.
	Port = 8080
	// CrashDelay is how long CrashLate runs.
	CrashDelay = 2 * time.Second
	// DeadRegistry refuses connections without a packet leaving the node.
	DeadRegistry = "127.0.0.1:1"
	// BadImage can never be pulled.
	BadImage = DeadRegistry + "/app:nope"
)

// Script is the container's command. It idles without polling, and serves an empty folder so as to give no file away.
const Script = `trap 'sleep ${ROLLCALL_STOP_SECONDS:-0}; exit 0' TERM
me=${HOSTNAME##*-}
case " ${ROLLCALL_ORDINALS:-$me} " in *" $me "*) ;; *) ROLLCALL_BEHAVIOR= ;; esac
case $ROLLCALL_BEHAVIOR in
crash) exit 1 ;;
crash-late) sleep 2 & wait; exit 1 ;;
deaf) sleep 2147483647 & ;;
*) httpd -f -p 8080 -h /dev/shm & ;;
esac
wait`

// Images returns the images that sound revisions take in turn.
func Images() []string {
	return []string{
		"docker.io/library/busybox:1.35.0",
		"docker.io/library/busybox:1.36.1",
		"docker.io/library/busybox:1.37.0",
	}
}

// Var returns the literal value of one of a container's variables.
func Var(container *corev1.Container, key string) string {
	for _, variable := range container.Env {
		if variable.Name == key {
			return variable.Value
		}
	}
	return ""
}

// BehaviorOf returns what Script does in this container of the named pod.
func BehaviorOf(pod string, container *corev1.Container) Behavior {
	ordinals := strings.Fields(Var(container, OrdinalsVar))
	if len(ordinals) > 0 && !slices.Contains(ordinals, pod[strings.LastIndex(pod, "-")+1:]) {
		return ""
	}
	return Behavior(Var(container, BehaviorVar))
}

// StopTime returns how long Script takes to exit in this container.
func StopTime(container *corev1.Container) time.Duration {
	seconds, _ := strconv.Atoi(Var(container, StopVar))
	return time.Duration(seconds) * time.Second
}

// Pullable reports whether a node could pull the image, if it exists.
func Pullable(image string) bool { return !strings.HasPrefix(image, DeadRegistry+"/") }

// SplitTag returns an image's repository and its tag. tagged is false if it has no tag, or has a digest.
func SplitTag(image string) (repository, tag string, tagged bool) {
	colon := strings.LastIndex(image, ":")
	if colon <= strings.LastIndex(image, "/") || strings.Contains(image, "@") {
		return image, "", false
	}
	return image[:colon], image[colon+1:], true
}

// FullImageName spells an image the way a container runtime reports it.
func FullImageName(image string) string {
	full, err := reference.ParseDockerRef(image)
	if err != nil {
		return image
	}
	return full.String()
}
