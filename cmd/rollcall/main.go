// Command rollcall tests whether a workload controller's rollouts recover, and stay safe meanwhile.
package main

import (
	"os"

	"github.com/rollcall/rollcall/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
