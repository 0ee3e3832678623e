// Package plan turns a selection of targets, scenarios and modes into cases. Every
// fault in a flag or a file is found here, before any cluster starts.
package plan

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/fixtures"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/text/suggest"
)

// Selection says which cases to run. An empty list selects the default.
type Selection struct {
	// Targets are names and files.
	Targets []string
	// Scenarios are names, globs and files.
	Scenarios []string
	Suites    []string
	Modes     []string
	Shard     Shard
	// UpgradeFromKubernetes is the release whose controller manager the stock targets start from, in the suite upgrade.
	UpgradeFromKubernetes string
}

// Case is one scenario in one mode on one target.
type Case struct {
	Target   *target.Target
	Scenario *scenario.Scenario
	Mode     scenario.Mode
}

func (c Case) String() string {
	return fmt.Sprintf("%s %s (%s)", c.Target.Name, c.Scenario.Name, c.Mode)
}

// Founding reports whether the case is one of the founding reproductions, which a run takes first.
func (c Case) Founding() bool { return c.Scenario.Builtin && fixtures.IsFounding(c.Scenario.Name) }

// Cases returns the selected cases, by target, then suite, then scenario.
func (s Selection) Cases() ([]Case, error) {
	catalog, err := Builtin()
	if err != nil {
		return nil, err
	}
	targets, err := s.targets(catalog)
	if err != nil {
		return nil, err
	}
	modes := catalog.Modes(targets...)
	scenarios, err := s.scenarios(catalog, modes)
	if err != nil {
		return nil, err
	}
	for _, mode := range s.Modes {
		if err := suggest.Check("mode", scenario.Mode(mode), modes); err != nil {
			return nil, err
		}
	}
	var cases []Case
	for _, t := range targets {
		cases = append(cases, Cross(t, scenarios)...)
	}
	cases = slices.DeleteFunc(cases, func(c Case) bool {
		_, hasMode := c.Target.Modes[c.Mode]
		return len(s.Modes) > 0 && (!hasMode || !slices.Contains(s.Modes, string(c.Mode)))
	})
	if len(cases) == 0 {
		return nil, noCase(s.Modes, targets, scenarios)
	}
	return s.Shard.of(cases)
}

// Cross returns each scenario in each mode that it shares with the target. A
// scenario that shares none still gives one case, so that reports show it as unsupported.
func Cross(t *target.Target, scenarios []*scenario.Scenario) []Case {
	var cases []Case
	for _, s := range scenarios {
		modes := slices.DeleteFunc(t.ModeNames(), func(mode scenario.Mode) bool {
			return !slices.Contains(s.Modes, mode) && !slices.Contains(s.Modes, t.Standard(mode))
		})
		if len(modes) == 0 {
			modes = s.Modes[:1]
		}
		for _, mode := range modes {
			cases = append(cases, Case{t, s, mode})
		}
	}
	return cases
}

func noCase(wanted []string, targets []*target.Target, scenarios []*scenario.Scenario) error {
	var shared []scenario.Mode
	for _, t := range targets {
		for _, c := range Cross(t, scenarios) {
			if _, hasMode := t.Modes[c.Mode]; hasMode && !slices.Contains(shared, c.Mode) {
				shared = append(shared, c.Mode)
			}
		}
	}
	return fmt.Errorf("the selection matches no case in mode %s; the modes that these targets and scenarios share are: %s",
		strings.Join(wanted, " or "), cmp.Or(suggest.Join(shared), "none"))
}

func (s Selection) targets(catalog *Catalog) ([]*target.Target, error) {
	sources := s.Targets
	if len(sources) == 0 {
		sources = fixtures.DefaultTargets()
	}
	loader := catalog.Loader(s.Scenarios...)
	var targets []*target.Target
	for _, source := range sources {
		t, err := loader.Load(source)
		if err != nil {
			return nil, err
		}
		if s.UpgradeFromKubernetes != "" && !t.Controller.Runs() {
			t.UpgradeFromKubernetes = "v" + strings.TrimPrefix(s.UpgradeFromKubernetes, "v")
		}
		i := slices.IndexFunc(targets, func(other *target.Target) bool { return other.Name == t.Name })
		if i < 0 {
			targets = append(targets, t)
		} else if path.Clean(targets[i].Source()) != path.Clean(source) {
			return nil, fmt.Errorf("%s and %s are both named %q; rename one", targets[i].Source(), source, t.Name)
		}
	}
	isStock := func(t *target.Target) bool { return t.UpgradeFromKubernetes != "" }
	if s.UpgradeFromKubernetes != "" && !slices.ContainsFunc(targets, isStock) {
		return nil, errors.New("--upgrade-from-kubernetes is for a target with no controller of its own, such as statefulset. Give any other an upgradeFrom")
	}
	return targets, nil
}

// Find returns the selected scenarios alone.
func (s Selection) Find(catalog *Catalog) ([]*scenario.Scenario, error) {
	return s.scenarios(catalog, catalog.Modes())
}

func (s Selection) scenarios(catalog *Catalog, modes []scenario.Mode) ([]*scenario.Scenario, error) {
	patterns := s.Scenarios
	if len(patterns) == 0 {
		patterns = []string{"*"}
	}
	var scenarios []*scenario.Scenario
	for _, pattern := range patterns {
		found, err := catalog.find(pattern, modes)
		if err != nil {
			return nil, err
		}
		for _, next := range found {
			i := slices.IndexFunc(scenarios, func(other *scenario.Scenario) bool { return other.Name == next.Name })
			if i < 0 {
				scenarios = append(scenarios, next)
			} else if first := scenarios[i].File; first != next.File {
				return nil, fmt.Errorf("%s and %s are both named %q; rename one",
					cmp.Or(first, "a built-in scenario"), cmp.Or(next.File, "a built-in scenario"), next.Name)
			}
		}
	}
	for _, suite := range s.Suites {
		if err := suggest.Check("suite", scenario.Suite(suite), scenario.Suites()); err != nil {
			return nil, err
		}
	}
	sortScenarios(scenarios)
	first := scenarios[0]
	scenarios = slices.DeleteFunc(scenarios, func(one *scenario.Scenario) bool {
		return len(s.Suites) > 0 && !slices.Contains(s.Suites, string(one.Suite))
	})
	if len(scenarios) == 0 {
		return nil, errors.New("the selection matches no case: no selected scenario is in the suite " +
			strings.Join(s.Suites, " or ") + fmt.Sprintf(" (%s is in %s)", first.Name, first.Suite))
	}
	return scenarios, nil
}
