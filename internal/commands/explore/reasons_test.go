package explore

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestTheCommonestReasonsForNoVerdictComeFirst(t *testing.T) {
	var all reasons
	for _, text := range []string{"No quota.", "web-1 took 3.5s.", "No image.", "web-2 took 12s.", "No node."} {
		all.add(text)
	}
	NewWithT(t).Expect(all.String()).To(Equal("In 2 cases: web-1 took 3.5s. In 1 case: No quota. In 1 case: No image."))
}
