// Command enforcerimage packs a static Linux build of the enforcer into an image archive.
package main

import (
	"log"
	"os"

	"github.com/rollcall/rollcall/internal/image"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: enforcerimage PROGRAM TAG ARCHIVE")
	}
	if err := image.Program(os.Args[2], os.Args[1], "/rollcall-enforcer").Save(os.Args[3]); err != nil {
		log.Fatal(err)
	}
}
