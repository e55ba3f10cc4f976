package sftp

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/adapter/folder"
	"github.com/postroom-io/postroom/internal/message"
)

// stopGrace lets the files in hand be finished before a stop cuts the connection.
const stopGrace = 2 * time.Second

// NewSender implements adapter.SendConfig.
func (c *SendConfig) NewSender(env adapter.Env) (adapter.Sender, error) {
	auth, err := c.authMethods()
	if err != nil {
		return nil, err
	}
	capacity := adapter.Capacity{Batch: 32, Calls: 4}
	if c.Mode != folder.CreateNew { // the order of writing shows in the result
		capacity.Calls = 1
	}
	files := newRemote(&c.Server, c.Folder, auth, env)
	files.workDir = cmp.Or(c.TempFolder, c.Folder)
	renaming := folder.NewSender(files, c.SendSettings, env, capacity)
	if c.Direct {
		return sender{&folder.DirectSender{Sender: renaming, Replace: files.replace, Create: files.createNew}, files}, nil
	}
	return sender{renaming, files}, nil
}

type tidySender interface {
	adapter.Sender
	adapter.Tidier
}

type sender struct {
	tidySender
	files *remote
}

// Send cuts the connection when ctx ends, since nothing else stops a wait for the server.
func (s sender) Send(ctx context.Context, batch []adapter.Outbound, ordered bool) []adapter.Result {
	defer context.AfterFunc(ctx, s.files.interrupt)()
	return s.tidySender.Send(ctx, batch, ordered)
}

// Tidy does not sign in to a partner's server for the sake of tidying alone.
func (s sender) Tidy(ctx context.Context) {
	if s.files.connected() {
		defer context.AfterFunc(ctx, s.files.interrupt)()
		s.tidySender.Tidy(ctx)
	}
}

// NewReceiver implements adapter.ReceiveConfig. The result is an adapter.Drainer.
func (c *ReceiveConfig) NewReceiver(env adapter.Env) (adapter.Receiver, error) {
	auth, err := c.authMethods()
	if err != nil {
		return nil, err
	}
	return &receiver{c, env, auth}, nil
}

type receiver struct {
	config *ReceiveConfig
	env    adapter.Env
	auth   []ssh.AuthMethod
}

// with runs use on a connection of its own, which is cut soon after ctx ends.
func (r *receiver) with(ctx context.Context, use func(*folder.Receiver)) {
	files := newRemote(&r.config.Server, r.config.Folder, r.auth, r.env)
	defer files.Close()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, func() { files.Close() }) })()
	use(&folder.Receiver{FS: files, Settings: r.config.ReceiveSettings, Env: r.env, Describe: describe})
}

func (r *receiver) Receive(ctx context.Context, sink adapter.Sink) error {
	r.with(ctx, func(running *folder.Receiver) { running.Receive(ctx, sink, nil) })
	return nil
}

func (r *receiver) Drain(ctx context.Context, sink adapter.Sink) (err error) {
	r.with(ctx, func(running *folder.Receiver) { err = running.Drain(ctx, sink) })
	return err
}

func describe(url string, _ fs.FileInfo) message.Context {
	return message.Context{message.SFTPReceivedFileName.With(path.Base(url))}
}
