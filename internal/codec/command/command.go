// Package command is the stage that passes a body through an external program.
package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/quantity"
	"github.com/postroom-io/postroom/internal/stage"
)

// mayRetry is the status by which a program says that its failure may pass: EX_TEMPFAIL.
const mayRetry = 75

// Command is a program and its arguments. No shell reads them.
type Command struct {
	Run     []string          `yaml:"run" alone:"true" doc:"The program and its arguments. The body is its standard input, and its standard output is the result."`
	Timeout quantity.Duration `yaml:"timeout,omitempty" doc:"How long it may take for one body. Default: 1m."`

	dir string
}

// NewDecoder implements stage.DecoderSettings.
func (c *Command) NewDecoder(setup stage.Setup) (stage.Decoder, error) { return c.prepared(setup) }

// NewEncoder implements stage.EncoderSettings.
func (c *Command) NewEncoder(setup stage.Setup) (stage.Encoder, error) { return c.prepared(setup) }

func (c *Command) prepared(setup stage.Setup) (*Command, error) {
	c = &Command{Run: c.Run, Timeout: cmp.Or(c.Timeout, quantity.Duration(time.Minute)), dir: setup.Dir}
	if len(c.Run) == 0 || c.Run[0] == "" {
		return nil, errors.New("name the program and its arguments, as in command: [gpg, --decrypt]")
	}
	if _, err := exec.LookPath(c.program()); err != nil && len(c.Run) == 1 && strings.Contains(c.Run[0], " ") {
		return nil, fmt.Errorf("no shell reads %q; list the program and each argument, as in command: [gpg, --decrypt]", c.Run[0])
	}
	return c, nil
}

// program is looked for in the application's folder if it has a path, and otherwise on PATH.
func (c *Command) program() string {
	if name := c.Run[0]; filepath.Base(name) != name && !filepath.IsAbs(name) {
		return filepath.Join(c.dir, name)
	}
	return c.Run[0]
}

// Decode implements stage.Decoder.
func (c *Command) Decode(ctx context.Context, in stage.Input, next func(string) io.Writer) error {
	properties := append(slices.Clip(in.Interchange.Context), message.InterchangeID.With(in.Interchange.ID.Braced()))
	if in.Source.Entry != "" {
		properties = append(properties, message.EntryName.With(in.Source.Entry))
	}
	return c.run(ctx, next(""), in.Source.Open(), properties, message.DecodeFailed)
}

// Encode implements stage.Encoder.
func (c *Command) Encode(ctx context.Context, w io.Writer, out stage.Output) (stage.Content, error) {
	properties := out.Context().Set(message.MessageID.With(out.ID.Braced()))
	return stage.Content{MediaType: "application/octet-stream"}, c.run(ctx, w, out.Source.Open(), properties, message.EncodeFailed)
}

func (c *Command) run(ctx context.Context, to io.Writer, from io.Reader, properties message.Context, code message.Code) error {
	timed, stop := context.WithTimeout(ctx, time.Duration(c.Timeout))
	defer stop()
	stdout, stderr := &output{to: to, stop: stop}, &lastBytes{}
	cmd := exec.CommandContext(timed, c.program(), c.Run[1:]...)
	cmd.Dir, cmd.Env = c.dir, append(os.Environ(), variables(properties)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = from, stdout, stderr
	cmd.WaitDelay = time.Second // for a child of the program that keeps its output open
	killWithChildren(cmd)

	name := c.Run[0]
	if err := cmd.Start(); err != nil {
		return stage.Retryable{Failure: message.Failf(code, "%s cannot be started: %v; install it, or correct the command", name, err)}
	}
	err := cmd.Wait()
	switch exit, exited := errors.AsType[*exec.ExitError](err); {
	case err == nil && stdout.written == 0:
		return fmt.Errorf("%s wrote nothing to its standard output, which is where the result must go%s", name, stderr)
	case err == nil:
		return nil
	case errors.Is(timed.Err(), context.DeadlineExceeded):
		return fmt.Errorf("%s was stopped after %s; if it needs longer, raise its timeout%s", name, c.Timeout, stderr)
	case exited && exit.ExitCode() == mayRetry:
		return stage.Retryable{Failure: message.Failf(code, "%s asks to be run again later (status %d)%s", name, mayRetry, stderr)}
	case errors.Is(err, exec.ErrWaitDelay):
		return fmt.Errorf("%s ended, but left a process that still holds its output; have it wait for that process%s", name, stderr)
	}
	return fmt.Errorf("%s failed (%w)%s", name, err, stderr)
}

// longestVariable keeps the environment within what every system allows.
const longestVariable = 16 << 10

// variables gives each property as POSTROOM_NAME: BTS.MessageType is POSTROOM_BTS_MESSAGETYPE.
func variables(properties message.Context) (all []string) {
	for _, p := range properties {
		if p.Name.Namespace() == message.DistinguishedNamespace || len(p.Value) > longestVariable || strings.ContainsRune(p.Value, 0) {
			continue
		}
		name := strings.Map(func(r rune) rune {
			if r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
				return unicode.ToUpper(r)
			}
			return '_'
		}, strings.TrimPrefix(p.Name.Label(), "Postroom."))
		all = append(all, "POSTROOM_"+name+"="+p.Value)
	}
	return all
}

// output stops the program once its output is refused, as it might otherwise write for ever.
type output struct {
	to      io.Writer
	stop    func()
	written int64
}

func (o *output) Write(p []byte) (int, error) {
	n, err := o.to.Write(p)
	if o.written += int64(n); err != nil {
		o.stop()
	}
	return n, err
}

// lastBytes keeps the end of what is written to it.
type lastBytes struct{ kept []byte }

func (l *lastBytes) Write(p []byte) (int, error) {
	const most = 1000
	l.kept = append(l.kept, p[max(len(p)-most, 0):]...)
	l.kept = l.kept[max(len(l.kept)-most, 0):]
	return len(p), nil
}

// String ends a sentence about the program.
func (l *lastBytes) String() string {
	if said := strings.Join(strings.Fields(strings.ToValidUTF8(string(l.kept), "")), " "); said != "" {
		return "; it said: " + said
	}
	return ""
}
