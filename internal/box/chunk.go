package box

import (
	"database/sql"
	"errors"
	"slices"
	"sync"

	"github.com/postroom-io/postroom/internal/message"
)

// home is where a message's bytes are.
type home struct {
	store *Store
	chunk int64
	owner key
	part  int
}

// chunk is a chunk that has been read. It is never changed afterwards.
type chunk struct {
	*home
	parts     int
	published instant
	// messages is empty if the heads are damaged.
	messages []Stored
	bodies   []byte
	damage   *message.Failure
	// listed is false if retention removed it after a search had found it.
	listed bool
	// references lists the long values, until they have been read.
	references []reference
	// size is roughly the memory that it takes.
	size int
}

// storedSize is about what a message takes in memory, beyond its bytes.
const storedSize = 512

func damaged(chunk int64, cause error) *message.Failure {
	return message.Failf(message.Damaged, "chunk %d of the store is damaged: %v; restore a backup, or have its messages sent again", chunk, cause)
}

var errMissing = errors.New("its data is missing")

// detail says how much of a chunk to read.
type detail string

const (
	headsOnly  detail = "NULL"
	withBodies detail = "p.bodies"
)

// load reads chunks. One that is damaged or gone comes back with its damage set.
func (s *Store) load(r runner, ids []int64, what detail) (map[int64]*chunk, error) {
	chunks := make(map[int64]*chunk, len(ids))
	var wanted []int64
	for _, id := range ids {
		if chunks[id] != nil {
			continue
		}
		if chunks[id] = s.cache.get(id); chunks[id] == nil {
			chunks[id] = &chunk{home: &home{store: s, chunk: id}}
			wanted = append(wanted, id)
		}
	}
	if err := s.fetch(r, wanted, what, chunks); err != nil {
		return nil, err
	}
	for _, id := range wanted {
		if err := chunks[id].resolve(r); err != nil {
			return nil, err
		}
		if c := chunks[id]; c.damage == nil && c.messages == nil {
			c.damage = damaged(id, errMissing)
		}
	}
	return chunks, nil
}

func (s *Store) fetch(r runner, ids []int64, what detail, into map[int64]*chunk) error {
	if len(ids) == 0 {
		return nil
	}
	var (
		place         home
		parts         int
		published     instant
		heads, bodies sql.RawBytes
	)
	err := r.query(`SELECT c.id, c.owner, c.part, c.parts, c.published, p.heads, `+string(what)+`
		FROM chunk c LEFT JOIN piece p ON p.owner = c.owner AND p.part = c.part AND p.number = 0
		WHERE c.id {in list}`, s.dialect.list(ids)).each(func() {
		c := into[place.chunk]
		c.listed, c.owner, c.part, c.parts, c.published = true, place.owner, place.part, parts, published
		if err := c.decode(heads, bodies, what); err != nil {
			c.damage = damaged(c.chunk, err)
		}
	}, &place.chunk, &place.owner, &place.part, &parts, &published, &heads, &bodies)
	if err == nil || s.dialect.diagnose(err) != corrupt {
		return err
	}
	// The database's own structure is damaged. Find out for which chunks.
	if len(ids) == 1 {
		into[ids[0]].listed, into[ids[0]].damage = true, damaged(ids[0], errors.Unwrap(err))
		return nil
	}
	for one := range slices.Chunk(ids, 1) {
		if err := s.fetch(r, one, what, into); err != nil {
			return err
		}
	}
	return nil
}

func (c *chunk) decode(headsFrame, bodiesFrame []byte, what detail) error {
	if headsFrame == nil {
		return errMissing
	}
	heads, err := openFrame(headsFrame)
	if err != nil {
		return err
	}
	if c.messages, err = decodeHeads(heads, c); err != nil || what == headsOnly {
		return err
	}
	if c.bodies, err = openFrame(bodiesFrame); err != nil {
		return err
	}
	c.size = 2*len(heads) + len(c.bodies) + storedSize*len(c.messages)
	for i := range c.messages {
		if m := &c.messages[i]; m.segment == 0 {
			if m.Size > int64(len(c.bodies))-m.offset {
				return errBadRecord
			}
			m.Body = c.bodies[m.offset : m.offset+m.Size : m.offset+m.Size]
		}
	}
	return nil
}

// check returns the damage that keeps the chunk from giving those messages.
func (c *chunk) check(wanted members) *message.Failure {
	if c.damage == nil && !wanted.without(everyMember().first(len(c.messages))).empty() {
		return damaged(c.chunk, errBadRecord)
	}
	return c.damage
}

// chunkCache keeps the chunks read last, for the next port or the next small claim.
type chunkCache struct {
	mu     sync.Mutex
	chunks map[int64]*chunk
	order  []*chunk
	size   int
}

const cacheBytes = 8 << 20

func (cache *chunkCache) get(id int64) *chunk {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	return cache.chunks[id]
}

func (cache *chunkCache) put(c *chunk, scattered bool) {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.chunks[c.chunk] != nil {
		return
	} else if cache.chunks == nil {
		cache.chunks = map[int64]*chunk{}
	}
	limit := cacheBytes
	if scattered { // the other ports want the same stretch
		limit = max(limit, sharedChunks*min(c.size, chunkBytes))
	}
	cache.chunks[c.chunk] = c
	cache.order = append(cache.order, c)
	for cache.size += c.size; cache.size > limit; {
		oldest := cache.order[0]
		cache.order[0], cache.order = nil, cache.order[1:]
		cache.size -= oldest.size
		delete(cache.chunks, oldest.chunk)
	}
}
