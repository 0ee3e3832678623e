package app

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAnImageIsSpeltAsARuntimeReportsIt(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	for image, full := range map[string]string{
		"busybox":                 "docker.io/library/busybox:latest",
		"team/db:1":               "docker.io/team/db:1",
		"localhost/team/db:1":     "localhost/team/db:1",
		"127.0.0.1:1/db:1":        "127.0.0.1:1/db:1",
		"example.com/db" + digest: "example.com/db" + digest,
	} {
		NewWithT(t).Expect(FullImageName(image)).To(Equal(full))
	}
}
