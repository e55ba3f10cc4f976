package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// slowSync is how long a sync takes on a disk with no cache that survives a power cut.
const slowSync = 5 * time.Millisecond

// slowSyncs shows that commits are shared. strace delays each of the engine's syncs, and counts them.
func (b *bench) slowSyncs() {
	w := b.generate(reference.withCount(10_000))
	defer w.remove()
	documents, trace := w.documents(), filepath.Join(w.folder, "syncs.txt")
	heading(fmt.Sprintf("With each sync slowed by %v, on SQLite. A sync for each document would allow %d a second", slowSync, time.Second/slowSync),
		"Path", "Documents/s", "Documents a sync")
	measure := func(name, port string, want counts, work func(*application) usage) {
		a := b.newApplication(sqlite, w, port)
		defer a.removeStore()
		a.onePass().run() // creates the store
		const syncs = "fsync,fdatasync,syncfs"
		a.launcher = []string{"strace", "-D", "-f", "-qq", "--seccomp-bpf", "-o", trace, "-e", "signal=none", "-e", "trace=" + syncs,
			"-e", fmt.Sprintf("inject=%s:delay_exit=%d", syncs, slowSync.Microseconds())}
		u := work(a)
		a.launcher = nil
		a.expect(want)
		row(name, rate(w.count, u), whole(float64(w.count)/float64(bytes.Count(must(os.ReadFile(trace)), []byte("DELAYED")))))
	}
	post := func(a *application) usage {
		e := a.start()
		defer e.stop()
		return load{newStandardClient, clients, w.count, func(n int) []byte { return documents[n] }}.sendTo(e.web)
	}
	drop := func(a *application) usage {
		dropSingles(a.path("in"), w.count)
		return a.onePass().run()
	}
	measure(fmt.Sprint(clients, " clients posting single orders"), toNowhere, counts{Queued: w.count}, post)
	measure("One-document files in", toNowhere, counts{Queued: w.count}, drop)
	measure("One-document files in, and out again", toFolder, counts{Delivered: w.count}, drop)
}
