package scaffold

import (
	"fmt"
	"strings"

	"github.com/postroom-io/postroom/internal/filter"
)

// upToTransport is how every configuration that is made from a sample starts.
const upToTransport = `# Written from a sample. From this folder:
#
#   postroom check                   what the schemas and filters say
#   postroom run --until-idle FILE   route one file, then stop
#   postroom run                     watch ./in and serve the console

store: ./data
schemas: [./schemas]

receive:
  inbound:
    locations:
      drop:
`

const configurationHead = upToTransport + `        file: {folder: ./in, mask: "*.xml"}
        pipeline:
          recoverable: true  # suspend a bad document alone, and publish the rest
          validate: false    # the schemas know only the sample: review them, then turn this on

# A document goes to every port whose filter it matches.
`

// configuration gives each document type a send port.
func (d *design) configuration() []byte {
	out := []byte(d.head)
	if len(d.properties) > 0 {
		names := make([]string, len(d.properties))
		for i, p := range d.properties {
			names[i] = p.name
		}
		out = fmt.Appendf(out, "# Filters can also test %s.\n", strings.Join(names, ", "))
	}
	out = append(out, "send:\n"...)
	for _, t := range d.documents() {
		subscription := "BTS.MessageType == " + filter.Quote(t.root.name.String())
		out = fmt.Appendf(out, "  %s:\n    filter: %s\n    file: {folder: %s, name: \"%%MessageID%%.xml\"}\n",
			quoted(t.stem), quoted(subscription), quoted("./out/"+t.stem))
	}
	return out
}

// quoted keeps a name such as No, or a namespace with ": " in it, plain text to YAML.
func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
