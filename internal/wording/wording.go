// Package wording puts numbers, values and names into messages for people, so
// that errors, commands and pages all word them alike.
package wording

import (
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// Number gives "1,200".
func Number(n int) string { return humanize.Comma(int64(n)) }

// Count gives "1 message" or "1,200 messages".
func Count(n int, singular, plural string) string {
	if n == 1 {
		return "1 " + singular
	}
	return Number(n) + " " + plural
}

// Start returns the start of text, up to that many characters.
func Start(text string, characters int) string {
	for i := range text {
		if characters--; characters < 0 {
			return text[:i]
		}
	}
	return text
}

// Quote shows a value, or its start if it is long. The cost does not grow with the value.
func Quote[Text string | []byte](value Text) string {
	const shown, widestCharacter = 60, 4
	head := string(value[:min(len(value), shown*widestCharacter+1)])
	if start := Start(head, shown); start != head {
		return strconv.Quote(start) + "..."
	}
	return strconv.Quote(head)
}

// BaseName drops the folders from a path, which may come from another operating system.
func BaseName(path string) string { return path[strings.LastIndexAny(path, `/\`)+1:] }

// LocalName drops the namespace from namespace#name.
func LocalName(name string) string { return name[strings.LastIndexByte(name, '#')+1:] }

// ShellWord quotes text where it must, for a command that people will paste.
func ShellWord(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:=+@"
	if text != "" && strings.Trim(filepath.ToSlash(text), plain) == "" {
		return text
	}
	// cmd.exe knows only double quotes. Within them, it or PowerShell would still read these.
	if runtime.GOOS == "windows" && !strings.ContainsAny(text, "\"“”„$`%!") && !strings.HasSuffix(text, `\`) {
		return `"` + text + `"`
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
