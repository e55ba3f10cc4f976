package box

import (
	"context"
	"time"
)

// Hold waits until this node has the named lock, and runs work while it does.
// The context of work ends if the lock may have been lost.
func (n *Node) Hold(ctx context.Context, name string, work func(context.Context) error) error {
	token := n.leases.take()
	defer n.leases.drop(token)
	name = plainText(name)
	for {
		current, err := n.currentSession()
		if err != nil {
			return err
		}
		var taken int64
		err = n.store.write(ctx, func(t *tx) (err error) {
			taken, err = t.exec("INSERT INTO named_lock (name, node, lease) VALUES (?, ?, ?) ON CONFLICT DO NOTHING", name, n.store.id, int64(token))
			return err
		})
		if err != nil {
			return err
		}
		if taken > 0 {
			defer n.unlock(name, token)
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(current.ctx, cancel)()
			return work(ctx)
		}
		if !sleep(ctx, n.timing.watch) {
			return ctx.Err()
		}
	}
}

// unlock saves the next holder a wait. If it fails, the lock is freed as abandoned.
func (n *Node) unlock(name string, token lease) {
	ctx, cancel := context.WithTimeout(n.ctx, time.Second)
	defer cancel()
	_ = n.store.write(ctx, func(t *tx) error {
		return t.run("DELETE FROM named_lock WHERE name = ? AND lease = ?", name, int64(token))
	})
}
