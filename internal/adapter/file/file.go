package file

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/adapter/folder"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/spool"
)

// NewSender implements adapter.SendConfig.
func (c *SendConfig) NewSender(env adapter.Env) (adapter.Sender, error) {
	files := newDisk(c.Folder, c.application, env)
	_ = files.Reach() // a failure shows in the results of Send
	capacity := adapter.Capacity{Batch: 1024, Calls: 2}
	if c.Mode != folder.CreateNew { // the order of writing shows in the result
		capacity.Calls = 1
	}
	return folder.NewSender(files, c.SendSettings, env, capacity), nil
}

// NewReceiver implements adapter.ReceiveConfig. The result is an adapter.Drainer.
func (c *ReceiveConfig) NewReceiver(env adapter.Env) (adapter.Receiver, error) {
	files := newDisk(c.Folder, c.application, env)
	_ = files.Reach() // a failure is reported by the first listing
	return receiver{&folder.Receiver{
		FS: files, Settings: c.ReceiveSettings, Env: env, Describe: describe,
		LeaveReadOnly: true, AskingBarsWriters: runtime.GOOS == "windows",
	}}, nil
}

type receiver struct{ *folder.Receiver }

// Receive uses notifications only to be prompt, so their failures are left to
// the next listing.
func (r receiver) Receive(ctx context.Context, sink adapter.Sink) error {
	changes := make(chan folder.Change, 256)
	if n, err := newNotifier(r.Settings.Folder); err != nil {
		r.Env.Log.Warn("the folder cannot be watched, so it is only polled", "folder", r.Settings.Folder, "error", err)
	} else {
		var running sync.WaitGroup
		defer running.Wait()
		defer n.Close()
		n.watch()
		running.Go(func() {
			for change := range n.changes {
				select {
				case changes <- change:
				case <-ctx.Done():
				}
			}
		})
		running.Go(func() { r.renew(ctx, n) })
	}
	r.Receiver.Receive(ctx, sink, changes)
	return nil
}

// renew keeps up with a folder that is removed and made again, or mounted anew.
func (r receiver) renew(ctx context.Context, n *notifier) {
	ticks := time.NewTicker(time.Duration(r.Settings.Poll))
	defer ticks.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
			n.watch()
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
