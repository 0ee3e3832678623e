package scenario

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rollcall/rollcall/internal/files/yamlfile"
	"github.com/rollcall/rollcall/internal/text/names"
	"github.com/rollcall/rollcall/internal/text/suggest"
)

// Limits on one scenario.
const (
	MaxReplicas = 500
	MaxSteps    = 200
)

// Read parses and checks the scenario in r, which errors call name. Besides the
// standard modes it may list extraModes, which are those that targets add.
func Read(name string, r io.Reader, extraModes ...Mode) (*Scenario, error) {
	documents, err := yamlfile.Read(name, r)
	if err != nil {
		return nil, err
	}
	document, err := yamlfile.One(name, documents)
	if err != nil {
		return nil, err
	}
	if kind := document.String("kind"); kind != "" && kind != "Scenario" {
		return nil, document.Require(APIVersion, "Scenario")
	}
	s := &Scenario{}
	if err := cmp.Or(document.Decode(s), document.Require(APIVersion, "Scenario")); err != nil {
		return nil, err
	}
	s.Basis = cmp.Or(s.Basis, Stricter)
	s.Rule = strings.TrimSpace(s.Rule)
	if path, err := s.validate(extraModes); err != nil {
		return nil, document.Errorf(path, "%w", err)
	}
	return s, nil
}

// validate returns the first fault and the path of the key that has it.
func (s *Scenario) validate(extraModes []Mode) (string, error) {
	if err := names.Validate(s.Name); err != nil {
		return "name", err
	}
	if err := suggest.Check("suite", s.Suite, Suites()); err != nil {
		return "suite", err
	}
	if err := suggest.Check("basis", s.Basis, Bases()); err != nil {
		return "basis", err
	}
	for i, feature := range s.Features {
		if err := suggest.Check("feature", feature, Features()); err != nil {
			return fmt.Sprintf("features.%d", i), err
		}
	}
	if s.Rule == "" {
		return "rule", fmt.Errorf("rule is required: say in one sentence what must hold")
	}
	if len(s.Modes) == 0 {
		return "modes", fmt.Errorf("modes is required: list some of %s", suggest.Join(StandardModes()))
	}
	modes := slices.Compact(slices.Sorted(slices.Values(append(StandardModes(), extraModes...))))
	for i, mode := range s.Modes {
		if err := suggest.Check("mode", mode, modes); err != nil {
			return fmt.Sprintf("modes.%d", i), err
		}
	}
	for i, invariant := range s.Invariants {
		if err := suggest.Check("invariant", invariant, Invariants()); err != nil {
			return fmt.Sprintf("invariants.%d", i), err
		}
	}
	if path, err := s.validateStart(); err != nil {
		return path, err
	}
	if path, err := s.validateSteps(); err != nil {
		return path, err
	}
	return s.validatePossible()
}

var (
	percentage   = regexp.MustCompile(`^(100|[1-9]?\d)%$`)
	revisionName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,39}$`)
)

func (s Settings) validate() (string, error) {
	for _, setting := range []struct {
		key   string
		value *int
		most  int
	}{
		{"replicas", s.Replicas, MaxReplicas},
		{"partition", s.Partition, MaxReplicas},
		{"minReadySeconds", s.MinReadySeconds, 3600},
		{"startOrdinal", s.StartOrdinal, 1_000_000},
		{"stopSeconds", s.StopSeconds, 60},
		{"progressDeadlineSeconds", s.ProgressDeadlineSeconds, 3600},
		{"evictAfterSeconds", s.EvictAfterSeconds, 60},
	} {
		if setting.value != nil && (*setting.value < 0 || *setting.value > setting.most) {
			return setting.key, fmt.Errorf("%s must be between 0 and %d", setting.key, setting.most)
		}
	}
	if err := checkAmount("maxUnavailable", s.MaxUnavailable); err != nil {
		return "maxUnavailable", err
	}
	if err := checkAmount("maxSurge", s.MaxSurge); err != nil {
		return "maxSurge", err
	}
	if budget := s.DisruptionBudget; budget != nil && (budget.MinAvailable < 1 || budget.MinAvailable > MaxReplicas) {
		return "disruptionBudget", fmt.Errorf("disruptionBudget needs a minAvailable between 1 and %d", MaxReplicas)
	}
	if s.Placement != nil {
		if err := suggest.Check("placement", *s.Placement, placements()); err != nil {
			return "placement", err
		}
	}
	if s.WhenScaled != nil {
		return "whenScaled", suggest.Check("policy", *s.WhenScaled, Retentions())
	}
	return "", nil
}

func checkAmount(key string, amount *intstr.IntOrString) error {
	if amount != nil && (amount.IntVal < 0 || amount.Type == intstr.String && !percentage.MatchString(amount.StrVal)) {
		return fmt.Errorf("%s must be a number from 0 up, or a percentage such as 40%%", key)
	}
	return nil
}
