package engine

import "time"

// NeverTakeATurn has ports stand back for as long as it takes, so that their order does not depend on the machine's speed.
func (e *Engine) NeverTakeATurn() { e.priorities.longestWait = time.Hour }
