// Package durability holds tests that hurt the real binary while it works, and
// then compare what came out with a ledger of what went in. They import nothing
// of the engine. README.md says what they show.
package durability
