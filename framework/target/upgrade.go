package target

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"reflect"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

// Upgrade is what a target promises of a change of its controller's release.
type Upgrade struct {
	// RollsPods says that it may replace each pod once, as an update would. Otherwise it replaces none.
	RollsPods bool `json:"rollsPods,omitempty"`
	// Reversible says that users can go back to the release before.
	Reversible bool `json:"reversible,omitempty"`
}

// Upgrades reports whether the target has an earlier release to start from.
func (t *Target) Upgrades() bool { return t.UpgradeFrom != nil || t.UpgradeFromKubernetes != "" }

// earlierRelease returns the file's upgradeFrom, merged over the release under test. patch is the whole file, with its nulls.
func (file layer) earlierRelease(current, own *Controller, patch []byte) (*Controller, error) {
	if current == nil {
		return nil, errors.New("upgradeFrom needs controller. For Kubernetes' own controllers, give --upgrade-from-kubernetes")
	}
	var keys struct {
		UpgradeFrom json.RawMessage `json:"upgradeFrom"`
	}
	base, earlier := &Controller{}, &Controller{}
	if err := errors.Join(kjson.Unmarshal(patch, &keys), mergePatch(current, []byte("{}"), base)); err != nil {
		return nil, err
	}
	base.makeWayFor(own)
	if err := mergePatch(base, keys.UpgradeFrom, earlier); err != nil {
		return nil, err
	}
	if earlier.Dir = current.Dir; file.path != "" {
		earlier.anchor(own, filepath.Dir(file.path))
	}
	return earlier, earlier.keepNulls(current, own)
}

func (t *Target) validateUpgrade() (string, error) {
	switch earlier := t.UpgradeFrom; {
	case earlier == nil:
		return "", nil
	case !t.Controller.Runs() || !earlier.Runs():
		return "", errors.New("an upgrade needs a program in both releases: a command, a module, an image or a chart")
	case t.Controller.PerCase || earlier.PerCase:
		return "", errors.New("cases share one upgrade, so it cannot go with perCase")
	case reflect.DeepEqual(earlier, t.Controller):
		return "", errors.New("upgradeFrom is the same as controller. Give the earlier release's command, module or image")
	default:
		return earlier.validate()
	}
}
