package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"
)

// migrations[n] takes a store from format n to n+1. Never edit one that has
// been released. Times are Unix milliseconds by the database's clock.
var migrations = []string{`
-- One row. Updating it gives out chunk numbers, so they follow commit order.
-- The format is negated while the store is being copied into.
CREATE TABLE head (format {int} NOT NULL, last_chunk {int} NOT NULL, last_audit {int} NOT NULL);
INSERT INTO head VALUES (0, 0, 0);

-- The bytes. Number 0 is a chunk's search terms, contexts and small bodies.
-- Higher numbers are segments of its large and corrected bodies.
CREATE TABLE piece (
	owner {bytes} NOT NULL, part {int} NOT NULL, number {int} NOT NULL,
	terms {bytes}, heads {bytes}, bodies {bytes} NOT NULL,
	PRIMARY KEY (owner, part, number));

-- A piece is published once a chunk names it. A staged publication has its
-- chunks to itself, numbered consecutively, and parts counts them. In a chunk
-- that small publications share, parts is 0.
CREATE TABLE chunk (
	id {int} PRIMARY KEY, owner {bytes} NOT NULL, part {int} NOT NULL, parts {int} NOT NULL, published {int} NOT NULL);

-- One field's search terms from 256 consecutive chunks.
CREATE TABLE block (field {int} NOT NULL, id {int} NOT NULL, terms {bytes} NOT NULL, PRIMARY KEY (field, id));

-- The messages of one chunk that are in one state in one queue.
CREATE TABLE delivery (
	chunk {int} NOT NULL, queue TEXT NOT NULL, lowest {int} NOT NULL, members {bytes} NOT NULL,
	state TEXT NOT NULL, code TEXT NOT NULL, weight {int} NOT NULL, changed {int} NOT NULL,
	attempts {int} NOT NULL DEFAULT 0, transport {int} NOT NULL DEFAULT 0, due {int} NOT NULL DEFAULT 0,
	node TEXT NOT NULL DEFAULT '', lease {int} NOT NULL DEFAULT 0, batch {bytes}, history TEXT NOT NULL DEFAULT '',
	PRIMARY KEY (chunk, queue, lowest)) {clustered};
CREATE INDEX delivery_by_state ON delivery (state, queue, chunk, lowest);
CREATE INDEX delivery_by_due ON delivery (queue, due, chunk, lowest) WHERE state = 'retrying';
CREATE INDEX delivery_by_cause ON delivery (queue, code, chunk) WHERE state = 'suspended';
CREATE INDEX delivery_by_batch ON delivery (batch, chunk, lowest) WHERE batch IS NOT NULL;

-- Publications in progress, and the deliveries that their last transaction will make.
CREATE TABLE staging (owner {bytes} PRIMARY KEY, node TEXT NOT NULL, lease {int} NOT NULL) {clustered};
CREATE TABLE staged_delivery (
	owner {bytes} NOT NULL, part {int} NOT NULL, queue TEXT NOT NULL, lowest {int} NOT NULL, members {bytes} NOT NULL,
	state TEXT NOT NULL, code TEXT NOT NULL, weight {int} NOT NULL,
	PRIMARY KEY (owner, part, queue, lowest)) {clustered};

-- Batches that are still gathering. A closed one lives on in its deliveries.
-- Opened is when its first message was published, and begun when that was gathered.
CREATE TABLE open_batch (
	queue TEXT NOT NULL, digest {bytes} NOT NULL, id {bytes} NOT NULL,
	messages {int} NOT NULL, bytes {int} NOT NULL, opened {int} NOT NULL, begun {int} NOT NULL,
	PRIMARY KEY (queue, digest)) {clustered};
CREATE INDEX open_batch_by_age ON open_batch (queue, opened);

-- Kept is when the receipt began to age, and NULL while it is pinned.
CREATE TABLE receipt (
	digest {bytes} PRIMARY KEY, interchange {bytes} NOT NULL,
	found {int} NOT NULL, published {int} NOT NULL, suspended {int} NOT NULL,
	content {bytes}, failure {bytes}, kept {int}) {clustered};
CREATE INDEX receipt_by_age ON receipt (kept);

-- Counters, changed in the same transaction as what they count, and their history.
CREATE TABLE tally (
	queue TEXT NOT NULL, state TEXT NOT NULL, code TEXT NOT NULL, n {int} NOT NULL, changed {int} NOT NULL,
	PRIMARY KEY (queue, state, code)) {clustered};
CREATE TABLE sample (
	taken {int} PRIMARY KEY, received {int} NOT NULL, delivered {int} NOT NULL, queued {int} NOT NULL, suspended {int} NOT NULL);

CREATE TABLE node (
	id TEXT PRIMARY KEY, name TEXT NOT NULL, version TEXT NOT NULL, config TEXT NOT NULL, troubles TEXT NOT NULL,
	started {int} NOT NULL, seen {int} NOT NULL) {clustered};
CREATE TABLE named_lock (name TEXT PRIMARY KEY, node TEXT NOT NULL, lease {int} NOT NULL) {clustered};

CREATE TABLE switch (
	kind TEXT NOT NULL, name TEXT NOT NULL, state TEXT NOT NULL, configured TEXT NOT NULL,
	PRIMARY KEY (kind, name)) {clustered};
CREATE TABLE ended_session (id TEXT PRIMARY KEY, expires {int} NOT NULL) {clustered};
CREATE TABLE audit (
	id {int} PRIMARY KEY, recorded {int} NOT NULL, actor TEXT NOT NULL, action TEXT NOT NULL, target TEXT NOT NULL, n {int} NOT NULL)
`, `
-- A chunk is late if it holds a message that arrived before an earlier chunk
-- was published: one that was resumed, or any after the clock was set back.
-- Only then has it the earliest arrival in it, and the latest publication so far.
ALTER TABLE chunk ADD earliest {int};
ALTER TABLE chunk ADD horizon {int};
CREATE INDEX chunk_late ON chunk (id, earliest) WHERE earliest IS NOT NULL;

-- Report is 1 for error messages. Resends counts the times that an operator had them sent again.
ALTER TABLE delivery ADD report {int} NOT NULL DEFAULT 0;
ALTER TABLE delivery ADD resends {int} NOT NULL DEFAULT 0;
ALTER TABLE staged_delivery ADD report {int} NOT NULL DEFAULT 0;

-- The keys of the check for repeated interchanges.
CREATE TABLE unique_key (
	digest {bytes} PRIMARY KEY, interchange {bytes} NOT NULL, published {int} NOT NULL, expires {int} NOT NULL) {clustered};
CREATE INDEX unique_key_by_age ON unique_key (expires);

ALTER TABLE receipt ADD routed {int} NOT NULL DEFAULT 0;

-- Long values of properties, and the owners of the pieces that refer to them.
CREATE TABLE long_value (digest {bytes} PRIMARY KEY, frame {bytes} NOT NULL);
CREATE TABLE long_value_use (owner {bytes} NOT NULL, digest {bytes} NOT NULL, PRIMARY KEY (owner, digest)) {clustered};
CREATE INDEX long_value_by_user ON long_value_use (digest);

-- The files or URLs that a row of deliveries went to, each time that it was sent.
CREATE TABLE sent (
	chunk {int} NOT NULL, queue TEXT NOT NULL, resends {int} NOT NULL, lowest {int} NOT NULL, destinations {bytes} NOT NULL,
	PRIMARY KEY (chunk, queue, resends, lowest)) {clustered};

-- Parts whose chunks retention has removed, until their pieces are gone too.
CREATE TABLE discarded (owner {bytes} NOT NULL, part {int} NOT NULL, PRIMARY KEY (owner, part)) {clustered};

-- The counts of an interchange's removed chunks, while it has others. Checked is 1 once it is known to.
CREATE TABLE removed (interchange {bytes} PRIMARY KEY, totals TEXT NOT NULL, checked {int} NOT NULL) {clustered};
CREATE INDEX removed_unchecked ON removed (interchange) WHERE checked = 0;

-- Nodes that were taken over from lately.
CREATE TABLE crash (
	id TEXT PRIMARY KEY, name TEXT NOT NULL, version TEXT NOT NULL, started {int} NOT NULL, seen {int} NOT NULL) {clustered};

-- What answers each request that had a caller: the reply's interchange and chunk, a failure, or neither.
CREATE TABLE reply (request {bytes} PRIMARY KEY, interchange {bytes}, chunk {int} NOT NULL, failure {bytes}, kept {int} NOT NULL) {clustered};
CREATE INDEX reply_by_age ON reply (kept);

-- Identity tells this store from others. The first engine sets it, and a copy keeps it.
ALTER TABLE head ADD identity {bytes}
`}

var errOlderEngine = errors.New("an older Postroom is running on it; stop that one first, as this one must bring the store's format up to date")

// migrate only reads unless the store is missing or older.
func (s *Store) migrate(ctx context.Context, why purpose) error {
	switch format, err := readFormat(s.read(ctx)); {
	case err != nil || format == len(migrations):
		return err
	case format == -len(migrations) && why == toCopyInto:
		return nil
	case format < 0 && why != toCopyInto:
		return s.dialect.explain(errors.New("it is a copy or backup that was never finished; make it again"))
	case format == 0 && why == toInspect:
		return s.dialect.explain(ErrNoStore)
	}
	return s.dialect.setUp(ctx, func(t *tx) error {
		format, err := readFormat(t.runner) // another node may have been first
		if err != nil {
			return err
		}
		sign := cmp.Or(cmp.Compare(format, 0), 1) // an unfinished copy stays one
		for format *= sign; format < len(migrations); format++ {
			if err := t.script(migrations[format] + ";" + t.dialect.additions[format]); err != nil {
				return err
			}
		}
		return t.run("UPDATE head SET format = ?", sign*format)
	})
}

// readFormat returns 0 for an empty database.
func readFormat(r runner) (format int, err error) {
	var exists bool
	if err := r.query("SELECT {has tables}").scan(&exists); err != nil || !exists {
		return 0, err
	}
	if err := r.query("SELECT format FROM head").scan(&format); err != nil {
		return 0, err
	}
	return format, r.checkFormat(format)
}

// checkFormat also stops a running node once a newer one has migrated the store.
func (r runner) checkFormat(format int) error {
	if format > len(migrations) {
		return r.dialect.explain(fmt.Errorf("its format is %d and this version reads up to %d: %w", format, len(migrations), ErrNewerFormat))
	}
	return nil
}
