package box

import (
	"context"
	"time"
)

// EndSession records that someone has signed out of the console. The record is
// kept for as long as their session could otherwise have lasted.
func (s *Store) EndSession(ctx context.Context, id string, lifetime time.Duration) error {
	return s.write(ctx, func(t *tx) error {
		if err := t.run("DELETE FROM ended_session WHERE expires < {now}"); err != nil {
			return err
		}
		return t.run("INSERT INTO ended_session (id, expires) VALUES (?, {now} + ?) ON CONFLICT DO NOTHING", plainText(id), lifetime.Milliseconds())
	})
}

// SessionEnded reports whether EndSession was called for id, on any node.
func (s *Store) SessionEnded(ctx context.Context, id string) (ended bool, err error) {
	err = s.read(ctx).query("SELECT EXISTS (SELECT 1 FROM ended_session WHERE id = ?)", plainText(id)).scan(&ended)
	return ended, err
}
