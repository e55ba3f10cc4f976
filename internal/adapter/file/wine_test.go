//go:build wine

package file

import _ "unsafe" // for go:linkname

// Wine 8 lacks the call with which os.RemoveAll deletes, and says so in a way
// that Go does not expect. This is Go's own switch to the older call. Only
// test/wine sets the tag, since linking needs -checklinkname=0.
//
//go:linkname deleteAsOlderWindows internal/syscall/windows.TestDeleteatFallback
var deleteAsOlderWindows bool

func init() { deleteAsOlderWindows = true }
