package batch

import (
	"context"
	"sync"
)

const (
	// firstCrowd is how many of a long list of cases are under way at first, and leastCrowd the fewest that it comes down to.
	firstCrowd = 40
	leastCrowd = 12
)

// crowd bounds the cases that are under way on a cluster. The pacer cannot see every queue in which they wait for each
// other, so the bound follows their results: it grows until one is spoilt, and each that is spoilt brings it down.
type crowd struct {
	mu               sync.Mutex
	size, room, most int
	// left is signalled when a case ends. One goroutine starts them all, so there is one to wake.
	left chan struct{}
}

// newCrowd returns the bound for a list of cases. A short one has mostly begun before there is a result to learn from.
func newCrowd(cases, most int) *crowd {
	c := &crowd{room: most, most: most, left: make(chan struct{}, 1)}
	if cases > brief {
		c.room = min(most, firstCrowd)
	}
	return c
}

// join waits for room. The function that it returns ends the case, and is told whether the others may have spoilt it.
func (c *crowd) join(ctx context.Context) (leave func(spoilt bool), err error) {
	for {
		if among, fits := c.enter(); fits {
			return func(spoilt bool) { c.leave(among, spoilt) }, nil
		}
		select {
		case <-c.left:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (c *crowd) enter() (among int, fits bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if fits = c.size < c.room; fits {
		c.size++
	}
	return c.size, fits
}

func (c *crowd) leave(among int, spoilt bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.size--; spoilt {
		// Cases that began together tell of one crowd, and must not each shrink it anew.
		c.most = min(c.most, c.room, max(among*2/3, leastCrowd))
	}
	c.room = min(c.room+1, c.most)
	select {
	case c.left <- struct{}{}:
	default:
	}
}
