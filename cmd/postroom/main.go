// Command postroom opens XML envelopes and routes the documents inside.
package main

import (
	"os"

	"github.com/postroom-io/postroom/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
