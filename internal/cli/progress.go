package cli

import (
	"io"
	"os"
	"time"

	"github.com/rivo/uniseg"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progressDelay keeps quick work from flashing a bar.
const progressDelay = 300 * time.Millisecond

// progress is a bar that shows only on a terminal, and only once work has
// taken a while. It is for one goroutine.
type progress struct {
	start func() *progressbar.ProgressBar // called once; it gives nil where there is no terminal
	since time.Time
	done  int64
	bar   *progressbar.ProgressBar
}

// newProgress makes a bar for total units of work, or -1 if that is unknown.
func newProgress(stderr io.Writer, label string, total int64, inBytes bool) *progress {
	p := &progress{since: time.Now()}
	if file, ok := stderr.(*os.File); ok {
		p.start = func() *progressbar.ProgressBar {
			if !isTerminal(file) {
				return nil
			}
			columns, _, _ := term.GetSize(int(file.Fd())) // an unknown size gives the shortest label
			label := fitLabel(label, columns)
			return progressbar.NewOptions64(total, progressbar.OptionSetWriter(stderr), progressbar.OptionSetDescription(label),
				progressbar.OptionShowBytes(inBytes), progressbar.OptionShowCount(), progressbar.OptionSetWidth(20),
				progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
		}
	}
	return p
}

// fitLabel leaves room for the figures. A line that wraps cannot be drawn over,
// so each update would scroll the screen.
func fitLabel(label string, columns int) string {
	const figures, shortest = 52, 10
	for most := max(columns-figures, shortest); ; most-- {
		if cut := shortened(label, most); uniseg.StringWidth(cut) <= max(columns-figures, shortest) {
			return cut
		}
	}
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// add records more work done.
func (p *progress) add(units int64) {
	p.done += units
	if p.start != nil && time.Since(p.since) > progressDelay {
		p.bar, p.start = p.start(), nil
	}
	if p.bar != nil {
		_ = p.bar.Set64(p.done) // a bar that cannot be drawn is no reason to stop
	}
}

// Write counts bytes, for use with io.TeeReader.
func (p *progress) Write(data []byte) (int, error) {
	p.add(int64(len(data)))
	return len(data), nil
}

// clear takes the bar off the screen.
func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}
