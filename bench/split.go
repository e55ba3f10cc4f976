package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/postroom-io/postroom"
)

func (b *bench) splitCommand(w workload, flags ...string) command {
	return command{args: slices.Concat([]string{b.postroom, "split", "--schemas", w.schemas, w.input}, flags)}
}

// packCommand first splits the workload into the lines that it packs.
func (b *bench) packCommand(w workload) command {
	lines := filepath.Join(w.folder, "documents.jsonl")
	command{args: b.splitCommand(w, "--json").args, stdout: lines}.run()
	return command{args: []string{b.postroom, "pack", "--schemas", w.schemas, "--envelope", "Batch", lines}}
}

func xmllint(w workload, flags ...string) command {
	return command{args: slices.Concat([]string{"xmllint", "--sax", "--noout"}, flags, []string{w.input})}
}

func (b *bench) split() {
	b.eachShape("`split` against `xmllint --sax --noout`", func(w workload) (ours, peer command) {
		return b.splitCommand(w), xmllint(w)
	})
}

func (b *bench) validate() {
	b.eachShape("`split --validate` against `xmllint --sax --noout --schema`", func(w workload) (ours, peer command) {
		return b.splitCommand(w, "--validate"), xmllint(w, "--schema", w.envelopeSchema())
	})
}

func (b *bench) eachShape(title string, commands func(workload) (ours, peer command)) {
	heading(title, "Input", "MB", "Postroom CPU s", "xmllint CPU s", "Times faster", "In wall time")
	for _, s := range shapes {
		if !b.inputs.MatchString(s.name) {
			continue
		}
		w := b.generate(s)
		ours, peer := commands(w)
		if s.badEvery > 0 {
			ours.args, ours.status = append(ours.args, "--recoverable"), 1
			if slices.Contains(peer.args, "--schema") {
				peer.status = 3
			}
		}
		u := b.best(ours, peer)
		row(s.name, whole(w.megabytes), seconds(u[0].cpu), seconds(u[1].cpu), times(u[0].cpu, u[1].cpu), times(u[0].wall, u[1].wall))
		w.remove()
	}
}

// interfaces times every way to reach the disassembler and the assembler.
func (b *bench) interfaces() {
	w := b.generate(reference)
	defer w.remove()
	heading(fmt.Sprintf("Each interface, on %d orders (%.0f MB)", w.count, w.megabytes), "Interface", "Wall s", "CPU s", "Documents/s")
	report := func(name string, c command) {
		u := b.best(c)[0]
		row(name, seconds(u.wall), seconds(u.cpu), rate(w.count, u))
	}
	report("`split`", b.splitCommand(w))
	report("`split -` from a pipe", command{args: []string{b.postroom, "split", "--schemas", w.schemas, "-"}, stdin: w.input})
	report("`split --json`", b.splitCommand(w, "--json"))

	report("`pack` of those lines", b.packCommand(w))
	report("`validate`", command{args: []string{b.postroom, "validate", "--schemas", w.envelopeSchema(), w.input}})
	library := b.library(w)
	row("the library's `Split`", seconds(library), "", whole(float64(w.count)/library.Seconds()))
	out := filepath.Join(w.folder, "out")
	toFiles := b.splitCommand(w, "--out", out)
	toFiles.before = func() {
		// Files are moved aside, as creating them is slow just after a mass deletion.
		_ = os.Rename(out, must(os.MkdirTemp(w.folder, "old-"))+"/out") // the first run has none
	}
	report("`split --out`", toFiles)
	b.smallInputs()
}

func (b *bench) library(w workload) time.Duration {
	splitter := must(postroom.NewSplitter(must(postroom.LoadSchemas(w.schemas)), postroom.SplitOptions{}))
	var walls []time.Duration
	for range b.runs {
		file, start, found := must(os.Open(w.input)), time.Now(), 0
		for _, err := range splitter.Split(context.Background(), file) {
			check(err)
			found++
		}
		walls = append(walls, time.Since(start))
		check(file.Close())
		expect("documents from the library", found, w.count)
	}
	return slices.Min(walls)
}

func (b *bench) smallInputs() {
	small := b.withRuns(10 * b.runs)
	small.scale = 1
	w := small.generate(shape{count: 2, documentType: orders})
	defer w.remove()
	heading("Small inputs, whole process", "Input", "Postroom wall ms", "xmllint wall ms")
	u := small.best(b.splitCommand(w), xmllint(w))
	row("one 2 KB file", millis(u[0].wall), millis(u[1].wall))

	files := make([]string, b.scaled(10_000))
	for i := range files {
		files[i] = filepath.Join(w.folder, fmt.Sprint(i, ".xml"))
		check(os.WriteFile(files[i], reference.single(i), 0o666))
	}
	u = b.best(b.splitCommand(w, files...), xmllint(w, files...))
	row(fmt.Sprint(len(files), " one-document files"), millis(u[0].wall), millis(u[1].wall))
}

// memory shows that memory is flat and time linear, at ten times the usual size.
func (b *bench) memory() {
	heading("Growth", "Command", "Input MB", "CPU s", "Peak MB")
	for _, factor := range []int{1, 11} {
		w := b.generate(reference.withCount(factor * reference.count))
		for _, flags := range [][]string{nil, {"--json"}, {"--validate", "--validate-envelope"}} {
			u, peak := b.peakMB(b.splitCommand(w, flags...))
			row("`"+strings.Join(append([]string{"split"}, flags...), " ")+"`", whole(w.megabytes), seconds(u.cpu), whole(peak))
		}
		w.remove()
	}
}
