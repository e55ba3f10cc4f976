package file

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/adapter/folder"
	"github.com/postroom-io/postroom/internal/durable"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/spool"
)

// NewSender implements adapter.SendConfig.
func (c *SendConfig) NewSender(env adapter.Env) (adapter.Sender, error) {
	// A folder that cannot be made now shows in the results of Send.
	_ = durable.MakeFolder(c.Folder, 0o777)
	appetite := adapter.Appetite{Batch: 1024, Calls: 2}
	if c.Mode != folder.CreateNew { // the order of writing shows in the result
		appetite.Calls = 1
	}
	return folder.NewSender(disk(c.Folder), c.SendSettings, env, appetite), nil
}

// NewReceiver implements adapter.ReceiveConfig. The result is an adapter.Drainer.
func (c *ReceiveConfig) NewReceiver(env adapter.Env) (adapter.Receiver, error) {
	// A folder that cannot be made now is reported by the first listing.
	_ = durable.MakeFolder(c.Folder, 0o777)
	return receiver{&folder.Receiver{FS: disk(c.Folder), Settings: c.ReceiveSettings, Env: env, Describe: describe}}, nil
}

type receiver struct{ *folder.Receiver }

func (r receiver) Receive(ctx context.Context, sink adapter.Sink) error {
	changes := make(chan string, 256)
	if watcher, err := fsnotify.NewWatcher(); err != nil {
		r.Env.Log.Warn("the folder cannot be watched, so it is only polled", "folder", r.Settings.Folder, "error", err)
	} else {
		defer watcher.Close()
		_ = watcher.Add(r.Settings.Folder)
		go r.forward(ctx, watcher, changes)
	}
	r.Receiver.Receive(ctx, sink, changes)
	return nil
}

// forward passes on the names of changed files. Notifications only make receipt
// prompt, so their failures are left to the next listing.
func (r receiver) forward(ctx context.Context, watcher *fsnotify.Watcher, changes chan<- string) {
	renew := time.NewTicker(time.Duration(r.Settings.Poll))
	defer renew.Stop()
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case err := <-watcher.Errors:
			r.Env.Log.Debug("some notifications were lost", "error", err)
		case <-renew.C:
			if len(watcher.WatchList()) == 0 { // the folder was removed, and may be back
				_ = watcher.Add(r.Settings.Folder)
			}
		case event := <-watcher.Events:
			if event.Has(fsnotify.Create | fsnotify.Write) {
				select {
				case changes <- filepath.Base(event.Name):
				case <-ctx.Done():
				}
			}
		}
	}
}

func describe(path string, info fs.FileInfo) message.Context {
	return message.Context{
		message.FileReceivedFileName.With(path),
		message.FileCreationTime.With(info.ModTime().UTC().Format(time.RFC3339Nano)),
	}
}

// Submit offers one named file to sink, and leaves it in place. A pipe is read
// to its end first, into tempDir.
func Submit(ctx context.Context, path, tempDir string, sink adapter.Sink) (adapter.Answer, error) {
	file, err := os.Open(path)
	if err != nil {
		return adapter.Answer{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return adapter.Answer{}, err
	}
	if path, err = filepath.Abs(path); err != nil {
		return adapter.Answer{}, err
	}
	path = strings.ToValidUTF8(path, "_")
	item := &adapter.Item{Source: path, Body: file, Size: info.Size(), Context: describe(path, info), SuspendFailed: true}
	if info.Mode().IsRegular() {
		item.Confirm = func() error {
			now, err := file.Stat()
			if err == nil && (now.Size() != info.Size() || !now.ModTime().Equal(info.ModTime())) {
				return fmt.Errorf("%s: %w", path, adapter.ErrChanged)
			}
			return err
		}
		return sink(ctx, item)
	}
	body := spool.New(tempDir)
	defer body.Close()
	if item.Size, err = io.Copy(body, file); err != nil {
		return adapter.Answer{}, err
	}
	item.Body = body
	return sink(ctx, item)
}
