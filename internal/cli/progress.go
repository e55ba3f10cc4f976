package cli

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progressDelay keeps quick work from flashing a bar.
const progressDelay = 300 * time.Millisecond

// progress is a bar that shows only on a terminal, and only once work has
// taken a while. It is for one goroutine.
type progress struct {
	start func() *progressbar.ProgressBar // nil where there is no terminal
	since time.Time
	done  int64
	bar   *progressbar.ProgressBar
}

// newProgress makes a bar for total units of work, or -1 if that is unknown.
func newProgress(stderr io.Writer, label string, total int64, inBytes bool) *progress {
	p := &progress{since: time.Now()}
	if isTerminal(stderr) {
		p.start = func() *progressbar.ProgressBar {
			return progressbar.NewOptions64(total, progressbar.OptionSetWriter(stderr), progressbar.OptionSetDescription(label),
				progressbar.OptionShowBytes(inBytes), progressbar.OptionShowCount(), progressbar.OptionSetWidth(20),
				progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
		}
	}
	return p
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// add records more work done.
func (p *progress) add(units int64) {
	p.done += units
	if p.bar == nil && p.start != nil && time.Since(p.since) > progressDelay {
		p.bar = p.start()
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
