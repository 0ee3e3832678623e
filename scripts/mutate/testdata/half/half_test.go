package half

import "testing"

func TestHalf(t *testing.T) {
	if half(1, 4) != 4 || half(12, 4) != 6 {
		t.Fail()
	}
}
