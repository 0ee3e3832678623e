// Command apidiff fails if the checkout's Go API is incompatible with the released one.
//
// The released API is kept as Go declarations in released.txt, so the check needs no git history and
// compiles no old code. After a release, run `go run ./scripts/apidiff -record CHECKOUT` on a checkout of it.
package main

import (
	"flag"
	"log"
	"os"
	"strings"
)

const releasedFile = "scripts/apidiff/released.txt"

func main() {
	log.SetFlags(0)
	checkout := flag.String("record", "", "record the API of the checkout in this `folder` as the released one")
	flag.Parse()
	if *checkout != "" {
		must(0, os.WriteFile(releasedFile, must(record(*checkout)), 0o644))
		return
	}
	if broken := must(incompatible(must(os.ReadFile(releasedFile)), ".")); len(broken) > 0 {
		log.Fatalf("These changes break code that was written for the released API:\n  %s", strings.Join(broken, "\n  "))
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
