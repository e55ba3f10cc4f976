package file

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/adapter/folder"
	"github.com/postroom-io/postroom/internal/message"
	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
)

func TestOverwriteSparesADocumentOfTheSameInterchange(t *testing.T) {
	t.Parallel()
	sender, dir := newSender(t, "%Region%.xml", folder.Overwrite)
	document := func(body string, interchange uint16) adapter.Outbound {
		return at.Message(body, at.Region.With("EU"), message.InterchangeID.With(message.FixedID(time.Unix(0, 0), interchange).Braced()))
	}
	batch := []adapter.Outbound{document("old", 1), document("first", 2), document("second", 2)}
	for range 2 { // and once more, as after a lost commit
		at.Expect(t, sender.Send(t.Context(), batch, false), adapter.Done, adapter.Done, adapter.Retry)
	}
	sender.Settled(t.Context(), batch[:2], []adapter.Result{{Status: adapter.Done}, {Status: adapter.Done}})
	at.FolderHolds(t, dir, map[string]string{"EU.xml": "first"})
	check(t, os.Remove(filepath.Join(dir, "EU.xml")))
	deliver(t, sender, false, batch[2])
	at.FolderHolds(t, dir, map[string]string{"EU.xml": "second"})
}

func TestOverwriteLosesNothingToANameThatRepeatsByAccident(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"%Region%.xml", "%datetime%.xml"} {
		sender, dir := newSender(t, name, folder.Overwrite)
		batch := []adapter.Outbound{at.Message("1"), at.Message("2"), at.Message("3")}
		results := sender.Send(t.Context(), batch, false)
		sender.Settled(t.Context(), batch, results)
		done := slices.DeleteFunc(results, func(r adapter.Result) bool { return r.Status != adapter.Done })
		if files := at.Files(t, dir); len(done) == 0 || len(files) != len(done) {
			t.Errorf("with %s, %d messages are done and the folder holds %q", name, len(done), files)
		}
	}
}

func TestAnAppendThatIsRepeatedUnderALaterNameSurvivesTidying(t *testing.T) {
	t.Parallel()
	config, m := sendConfig(t, "%datetime_bts2000%.txt", folder.Append), at.Message("row;")
	senderOn(t, config, faulty{onDisk(config.Folder), func(operation string) error {
		if operation == "remove" { // the undo record, once the bytes are there
			return errors.New("crash")
		}
		return nil
	}}).Send(t.Context(), []adapter.Outbound{m}, false)
	time.Sleep(100 * time.Millisecond) // one tick of the name
	next := senderOn(t, config, onDisk(config.Folder))
	deliver(t, next, false, m)
	next.(adapter.Tidier).Tidy(t.Context())
	if files := at.Files(t, config.Folder); strings.Join(slices.Collect(maps.Values(files)), "") != "row;" {
		t.Errorf("the folder holds %q", files)
	}
}

func TestAmongSeveralNodesTidyRemovesOnlyWhatItHasSeenBefore(t *testing.T) {
	t.Parallel()
	config, env := sendConfig(t, "%Region%.xml", ""), at.Env(t)
	env.Alone = false
	tidier, other := folder.NewSender(onDisk(config.Folder), config.SendSettings, env, adapter.Capacity{}), senderOn(t, config, onDisk(config.Folder))
	batch := messages(2)
	for i, want := range []int{2, 3} { // the files, and the latest note
		other.Send(t.Context(), batch[i:i+1], false)
		tidier.Tidy(t.Context())
		if files := at.Files(t, config.Folder); len(files) != want {
			t.Fatalf("after round %d the folder holds %q", i, slices.Collect(maps.Keys(files)))
		}
	}
}
