package lab

import (
	"context"
	"reflect"
)

// Started reports whether the lab has opened.
func (l *Lab) Started() bool { return l.driver != nil }

// StandsInFor reports whether a lab that has been prepared with the same options would, once started, be like this one.
func (l *Lab) StandsInFor(other *Lab) bool {
	if l.config.Earlier || other.config.Earlier {
		// An upgrade needs a cluster that has never had the later release.
		return false
	}
	return Shares(l.config.Target, other.config.Target, l.config.Gates) && l.config.Nodes >= other.config.Nodes &&
		(l.installation == nil || reflect.DeepEqual(l.installation.Given, other.installation.Given))
}

// Renew starts the controller again, from whatever its program is now. No case may be under way.
func (l *Lab) Renew(ctx context.Context) error {
	clear(l.admitted)
	return l.secrets.Error(l.explain(l.driver.ReloadController(ctx)))
}
