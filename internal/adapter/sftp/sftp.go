package sftp

import (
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
	appetite := adapter.Appetite{Batch: 32, Calls: 4}
	if c.Mode != folder.CreateNew { // the order of writing shows in the result
		appetite.Calls = 1
	}
	return folder.NewSender(newRemote(&c.Server, c.Folder, auth, env), c.SendSettings, env, appetite), nil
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

// open returns a receiver with a connection of its own, which ends with ctx.
func (r *receiver) open(ctx context.Context) *folder.Receiver {
	files := newRemote(&r.config.Server, r.config.Folder, r.auth, r.env)
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, files.hangUp) })
	context.AfterFunc(files.life, func() { stop() })
	return &folder.Receiver{FS: files, Settings: r.config.ReceiveSettings, Env: r.env, Describe: describe}
}

func (r *receiver) Receive(ctx context.Context, sink adapter.Sink) error {
	running := r.open(ctx)
	defer running.FS.Close()
	running.Receive(ctx, sink, nil)
	return nil
}

func (r *receiver) Drain(ctx context.Context, sink adapter.Sink) error {
	running := r.open(ctx)
	defer running.FS.Close()
	return running.Drain(ctx, sink)
}

func describe(url string, _ fs.FileInfo) message.Context {
	return message.Context{message.SFTPReceivedFileName.With(path.Base(url))}
}
