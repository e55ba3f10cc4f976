package main

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

func listed(folder string) (paths []string) {
	for _, entry := range must(os.ReadDir(folder)) {
		paths = append(paths, filepath.Join(folder, entry.Name()))
	}
	return paths
}

func dropSingles(folder string, count int) {
	for i := range count {
		check(os.WriteFile(filepath.Join(folder, fmt.Sprint(i, ".xml")), reference.single(i), 0o666))
	}
	syscall.Sync() // writing them back is the sender's cost
}

func (b *bench) fileReceive() {
	w := b.generate(reference.withCount(10_000))
	defer w.remove()
	ours := func(s store) usage {
		a := b.newApplication(s, w, toNowhere)
		defer a.removeStore()
		dropSingles(a.path("in"), w.count)
		u := a.onePass().run()
		a.expect(counts{Queued: w.count})
		expect("files left", len(listed(a.path("in"))), 0)
		return u
	}
	loop := func() usage {
		folder := must(os.MkdirTemp(w.folder, "loop-"))
		dropSingles(folder, w.count)
		journal := must(os.Create(folder + ".journal"))
		defer journal.Close()
		return timed(func() {
			for _, path := range listed(folder) {
				must(journal.Write(must(os.ReadFile(path))))
				check(journal.Sync())
				check(os.Remove(path))
			}
		})
	}
	b.compare(fmt.Sprint(w.count, " one-document files in"), "A loop of read, append to a journal, fsync, delete", w.count, ours, steps(loop))
}

func (b *bench) fileSend() {
	w := b.generate(reference.withCount(10_000))
	defer w.remove()
	ours := func(s store) usage {
		a := b.newApplication(s, w, toFolder)
		defer a.removeStore()
		a.queue(w)
		syscall.Sync()
		u := a.onePass().run()
		a.expect(counts{Delivered: w.count})
		expect("files sent", len(listed(a.path("out"))), w.count)
		return u
	}
	documents := w.documents()
	loop := func() usage {
		folder := must(os.MkdirTemp(w.folder, "loop-"))
		syscall.Sync()
		return timed(func() {
			for i, document := range documents {
				file := must(os.Create(filepath.Join(folder, "next.tmp")))
				must(file.Write(document))
				check(file.Sync())
				check(file.Close())
				check(os.Rename(file.Name(), filepath.Join(folder, fmt.Sprint(i, ".xml"))))
			}
		})
	}
	b.compare(fmt.Sprint(w.count, " durable files out"), "A loop of write, fsync, rename", w.count, ours, steps(loop))
}

func (b *bench) batching() {
	w := b.generate(reference.withCount(100_000))
	defer w.remove()
	const size = 1000
	ours := func(s store) usage {
		a := b.newApplication(s, w, fmt.Sprintf("out: {filter: exists Id, file: {folder: ./out}, pipeline: {envelopes: [Batch]}, batch: {count: %d}}", size))
		defer a.removeStore()
		a.queue(w)
		u := a.onePass().run()
		a.expect(counts{Delivered: w.count})
		packed := 0
		for _, path := range listed(a.path("out")) {
			packed += len(workload{input: path, schemas: w.schemas}.documents())
		}
		expect("documents in the batches", packed, w.count)
		return u
	}
	b.compare(fmt.Sprint(w.count, " queued orders out, in envelopes of ", size), "`pack`, which has no store and syncs nothing", w.count, ours, b.packCommand(w))
}
