package biztalk

import (
	"cmp"
	"path"
	"strings"
	"unicode"
)

// folders moves Windows folders below the application's own. Two addresses
// share a folder here exactly when they did in BizTalk, so one port still
// feeds another through it.
type folders struct {
	// shared is the number of leading names that all addresses have, and lose.
	shared int
	// spellings gives each folder, by its lower-case path, its first spelling.
	spellings map[string]string
}

func newFolders(addresses []string) *folders {
	var parents [][]string
	for _, address := range addresses {
		names, _ := splitAddress(strings.ToLower(address))
		parents = append(parents, names[:max(0, len(names)-1)])
	}
	return &folders{shared: sharedDepth(parents), spellings: map[string]string{}}
}

// place returns the folder that stands for a FILE address, and the address's file name or mask.
func (f *folders) place(address string) (folder, file string) {
	names, file := splitAddress(address)
	folder = "./" + portsFolder
	for _, name := range names[f.shared:] {
		key := strings.ToLower(folder + "/" + name)
		if f.spellings[key] == "" {
			f.spellings[key] = folder + "/" + name
		}
		folder = f.spellings[key]
	}
	return folder, file
}

func isShare(address string) bool { return strings.HasPrefix(withSlashes(address), "//") }

func withSlashes(address string) string {
	slashed := strings.ReplaceAll(address, `\`, "/")
	if rest, isURL := strings.CutPrefix(slashed, "file://"); isURL && strings.Contains(rest, ":") {
		return rest
	}
	return strings.TrimPrefix(slashed, "file:")
}

// splitAddress cuts an address into names that are safe on every system, and its last part.
func splitAddress(address string) (names []string, file string) {
	folder, file := path.Split(withSlashes(address))
	if isShare(address) {
		names = append(names, "shares")
	}
	// Cleaning a rooted path leaves no ".." in it.
	for name := range strings.SplitSeq(path.Clean("/"+folder), "/") {
		if strings.TrimRight(name, ".: ") != "" {
			names = append(names, safeName(strings.TrimSuffix(name, ":")))
		}
	}
	return names, file
}

// safeName makes text the name of one file or folder, on every system.
func safeName(text string) string {
	name := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || strings.ContainsRune(`<>:"|?*/\`, r) {
			return '_'
		}
		return r
	}, text)
	// Windows ignores dots and spaces at the end of a name.
	return cmp.Or(strings.TrimRight(name, ". "), "_")
}
