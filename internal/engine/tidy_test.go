package engine_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/postroom-io/postroom/internal/message"
)

func TestWorkingFilesGoOnceAPortHasCaughtUpAfterACrash(t *testing.T) {
	a := newApp(t, dropFolder+euPort)
	n := a.start()
	a.write("in/a.xml", batch("1:EU"))
	a.awaitOrders("eu", "1")
	n.Kill()
	// A kill between recording a delivery and removing its note leaves this.
	note := fmt.Sprintf("eu/.postroom-%08x-%s.sent", uint32(xxhash.Sum64String("eu")), message.NewID())
	a.write(note, "{}")
	a.pass()
	if _, err := os.Stat(a.path(note)); err == nil {
		t.Error("the note is still there")
	}
	a.equal("1", a.orders("eu"))
}
