package box

import (
	"context"
	"time"

	"github.com/postroom-io/postroom/internal/message"
)

// Uniqueness keeps an interchange out if another was published under the same
// key a short while ago, on any node.
type Uniqueness struct {
	// Key may be of any length, and is shared by the whole store.
	Key string
	// For is how long this publication holds the key, whatever retention is.
	For time.Duration
	// Override publishes all the same, and takes the key over.
	Override bool
	// Refusal words the failure that [Publication.Commit] returns, or with which
	// [Claim.Settle] suspends a resumed message. It must not use the store.
	Refusal func(first KeyHolder) *message.Failure
}

// KeyHolder is the interchange that was published under a key.
type KeyHolder struct {
	Interchange message.ID
	Published   time.Time
}

// KeyHolder returns the interchange that holds a key now. It changes nothing.
func (s *Store) KeyHolder(ctx context.Context, key string) (holder KeyHolder, held bool, err error) {
	return s.read(ctx).keyHolder(digestOf(key))
}

func (r runner) keyHolder(digest key) (holder KeyHolder, held bool, err error) {
	var published instant
	err = r.query("SELECT interchange, published FROM unique_key WHERE digest = ? AND expires > {now}", digest).
		each(func() { holder.Published, held = published.time(), true }, (*key)(&holder.Interchange), &published)
	return holder, held, err
}

// heldKeys ends a transaction in which some keys were not free. Those
// submissions have their refusal set, and the rest can be tried again.
type heldKeys struct{}

func (heldKeys) Error() string { return "another interchange was published with the same key" }

// takeKeys needs no lock of its own, because the transaction holds the head.
func (t *tx) takeKeys(group []*submission) error {
	var outcome error
	taken := map[key]bool{}
	for _, s := range group {
		u := s.intake.Unique
		if u == nil {
			continue
		}
		s.refusal = nil // of an attempt that was undone
		digest := digestOf(u.Key)
		first, held, err := t.keyHolder(digest)
		if err != nil {
			return err
		}
		if held && !u.Override && first.Interchange != s.result.Interchange {
			// A holder from this same transaction has yet to be committed.
			s.refusal, s.refusedByPeer, outcome = u.Refusal(first), taken[digest], heldKeys{}
			continue
		}
		taken[digest] = true
		err = t.run(`INSERT INTO unique_key (digest, interchange, published, expires) VALUES (?, ?, ?, ?) ON CONFLICT (digest)
			DO UPDATE SET interchange = excluded.interchange, published = excluded.published, expires = excluded.expires`,
			digest, key(s.result.Interchange), int64(t.clock), int64(t.clock.add(u.For)))
		if err != nil {
			return err
		}
	}
	return outcome
}
