// Command mutate measures how well a package's tests hold it. It makes small wrong edits to the
// source, runs the tests on each, and lists those that no test noticed. Run it from the root of the checkout.
//
// All the mutants go into one test binary, through an overlay, so the tree is never edited and each costs one test run.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"
)

func main() {
	dir := flag.String("package", "./framework/judge", "the folder of the package to mutate")
	seed := flag.Uint64("seed", 1, "the seed that picks the sample")
	count := flag.Int("count", 250, "how many mutants to try; 0 tries them all")
	least := flag.Float64("min", 90, "the percentage that the tests must kill")
	flag.Parse()
	log.SetFlags(0)
	if *count < 0 || flag.NArg() > 0 {
		log.Fatal("mutate takes only flags, and a -count of 0 or more")
	}
	score, err := run(*dir, *seed, *count)
	if err != nil {
		log.Fatal(err)
	}
	if score < *least {
		log.Fatalf("That is less than %g%%.", *least)
	}
}

// run returns the percentage of the sample that the tests kill.
func run(dir string, seed uint64, count int) (float64, error) {
	pkg, err := load(dir)
	if err != nil {
		return 0, err
	}
	all, err := pkg.compiling(pkg.mutants())
	if err != nil {
		return 0, err
	}
	if len(all) == 0 {
		return 0, fmt.Errorf("%s has nothing to mutate", dir)
	}
	sample := slices.Clone(all)
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(sample), func(a, b int) { sample[a], sample[b] = sample[b], sample[a] })
	sample = sample[:min(cmp.Or(count, len(all)), len(all))]
	slices.SortFunc(sample, func(a, b mutant) int { return a.id - b.id })

	scratch, err := os.MkdirTemp("", "mutate")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(scratch)
	binary, err := pkg.build(sample, scratch)
	if err != nil {
		return 0, err
	}
	sound := tests(binary, dir, 0, time.Hour)
	if output, err := sound.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("the tests fail with no mutant: %w\n%s", err, output)
	}
	// The limit is on processor time, so that a busy machine does not look like a hang.
	limit := 5*(sound.ProcessState.UserTime()+sound.ProcessState.SystemTime()) + 2*time.Second

	killed, hung := 0, 0
	for _, m := range sample {
		trial := tests(binary, dir, m.id, limit)
		err := trial.Run()
		_, failed := errors.AsType[*exec.ExitError](err)
		switch state := trial.ProcessState; {
		case err == nil:
			fmt.Println("survived:", pkg.describe(m))
		case failed && state.Exited():
			killed++
		case failed && state.UserTime()+state.SystemTime() > limit/2:
			killed, hung = killed+1, hung+1
		default:
			return 0, fmt.Errorf("%s: %w", pkg.describe(m), err)
		}
	}
	score := 100 * float64(killed) / float64(len(sample))
	fmt.Printf("The tests killed %d of %d mutants (%.1f%%), %d of them by a hang. Seed %d, out of %d mutants that compile.\n",
		killed, len(sample), score, hung, seed, len(all))
	return score, nil
}

// tests returns the command that runs the tests on one mutant, or on none if id is 0.
func tests(binary, dir string, id int, limit time.Duration) *exec.Cmd {
	cmd := exec.Command("sh", "-c", `ulimit -t "$1" && exec "$2" -test.failfast`, "sh", strconv.Itoa(int(limit.Seconds())), binary)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), fmt.Sprint(selector, "=", id), "GOMAXPROCS=1")
	return cmd
}
