package box

// A node's claims share one budget of memory. Each gets a part of what is left,
// so that no port waits for another, however many hold claims.
const (
	claimBudget        = 32 << 20
	largestClaimBytes  = 4 << 20
	smallestClaimBytes = 64 << 10
)

// A claim whose messages are scattered among others' ends where a stretch of
// chunks does. Ports that share the chunks then keep within sharedChunks of each
// other, which the cache can hold, and each chunk is read once for all of them.
const (
	stretchChunks = 16
	sharedChunks  = 40
)

// allowance is what a claim may still take from the front of its queue.
type allowance struct {
	messages, bytes int
	// used is the memory of the messages taken, and passed counts others' messages among them.
	used, passed int
	// lastChunk is the end of the stretch, or 0 while the messages are not scattered.
	lastChunk int64
	node      *Node
}

func (n *Node) allowance(messages int) allowance {
	left := int(claimBudget - n.claimedBytes.Load())
	return allowance{node: n, messages: messages, bytes: min(max(left/8, smallestClaimBytes), largestClaimBytes)}
}

// take returns the messages that fit among the next chunk's rows. Once it has returned none, the claim is full.
func (a *allowance) take(ofChunk []row) members {
	chunk, each := ofChunk[0].chunk, ofChunk[0].weight+storedSize
	some := unionOf(ofChunk).first(a.messages)
	switch fitting := (a.bytes - a.used) / each; {
	case a.used == 0:
		some = some.first(max(fitting, 1))
	case some.len() > fitting || a.lastChunk != 0 && chunk > a.lastChunk:
		some = members{}
	}
	a.messages -= some.len()
	if some != unionOf(ofChunk) { // to take more would be to pass over the rest
		a.messages = 0
	}
	a.used += some.len() * each
	if a.passed += some.highest() + 1 - some.len(); a.passed >= chunkMessages && a.lastChunk == 0 {
		a.lastChunk = a.node.stretchEnd(chunk)
	}
	return some
}

// stretchEnd lets a port that is a little behind the others catch up with them in one claim.
func (n *Node) stretchEnd(chunk int64) int64 {
	own := chunk | (stretchChunks - 1)
	if others := n.latestStretch.Load(); own < others && others < own+sharedChunks {
		return others
	}
	n.latestStretch.Store(own)
	return own
}

// reserve makes bytes the claim's part of its node's budget.
func (c *Claim) reserve(bytes int) {
	c.node.claimedBytes.Add(int64(bytes) - c.reserved.Swap(int64(bytes)))
}
