package csharp

import (
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"

	"github.com/postroom-io/postroom/internal/dotnet"
)

const (
	matchTimeout = 2 * time.Second
	maxPattern   = 10_000 // bytes
	maxPatterns  = 500    // in the cache

	// oddlyCased has the letters that regexp2 folds together and .NET Framework does not, or the other way round.
	oddlyCased = "İıſςµẞǅǈǋǲϐϑϕϖϰϱϵẛ\u2126\u212A\u212B"
)

type pattern struct {
	*regexp2.Regexp
	ignoresCase bool
}

// regexOptions has the values of RegexOptions. Compiled and CultureInvariant change no result here.
var regexOptions = map[int]regexp2.RegexOptions{1: regexp2.IgnoreCase, 2: regexp2.Multiline, 4: regexp2.ExplicitCapture,
	8: 0, 16: regexp2.Singleline, 32: regexp2.IgnorePatternWhitespace, 512: 0}

var (
	// patternToken finds escapes, and in its group what regexp2 reads differently from .NET: its extensions, Unicode
	// blocks and scripts, possessive quantifiers, POSIX classes, conditionals, and numbered and balancing groups.
	patternToken = lazyRegexp(`\\[pP]\{[LMNPSZC][a-z]?\}|(\\[pPQERXKhH]|\\[xu]\{|[*+?]\+|\{\d+,?\d*\}\+|\[:\^?\w+:\]|\(\?[(P]|\(\?[<'](?:\d|\w*-))|\\.|\[\^?\]?(?:[^\]\\\[]|\\[^pPQERXKhHxu])*\]`)
	casedClass   = lazyRegexp(`\\[pP]\{L[ult]`)
	inlineCase   = lazyRegexp(`\(\?[a-zA-Z]*[iI]`)
)

type patternKey struct {
	text    string
	options int
}

var patterns struct {
	sync.RWMutex
	cache map[patternKey]*pattern
}

// checkPattern lets a pattern pass that is well formed with or without IgnorePatternWhitespace.
func checkPattern(text string) error {
	_, err := compilePattern(text, 0)
	if _, spaced := compilePattern(text, 32); spaced == nil {
		return nil
	}
	return err
}

func cachedPattern(text string, options int) (p *pattern, compiled bool, err error) {
	patterns.RLock()
	p = patterns.cache[patternKey{text, options}]
	patterns.RUnlock()
	if p != nil {
		return p, false, nil
	}
	if p, err = compilePattern(text, options); err != nil {
		return nil, false, err
	}
	patterns.Lock()
	defer patterns.Unlock()
	if patterns.cache == nil || len(patterns.cache) >= maxPatterns {
		patterns.cache = map[patternKey]*pattern{}
	}
	patterns.cache[patternKey{strings.Clone(text), options}] = p
	return p, true, nil
}

// compilePattern never throws, since a pattern that regexp2 rejects may be one that .NET takes.
func compilePattern(text string, options int) (*pattern, error) {
	p := &pattern{ignoresCase: options&1 != 0 || inlineCase().MatchString(text)}
	if len(text) > maxPattern || !utf8.ValidString(text) {
		return nil, dotnet.Refuse("a regular expression of over %d bytes, or with a character that takes two UTF-16 units,", maxPattern)
	}
	for _, token := range patternToken().FindAllStringSubmatch(text, -1) {
		if token[1] != "" {
			return nil, dotnet.Refuse("%s in the regular expression %.60q", token[1], text)
		}
	}
	if p.ignoresCase && (strings.ContainsAny(text, oddlyCased) || casedClass().MatchString(text)) {
		return nil, dotnet.Refuse("ignoring case in the regular expression %.60q", text)
	}
	var flags regexp2.RegexOptions
	for bit, flag := range regexOptions {
		if options&bit != 0 {
			flags, options = flags|flag, options&^bit
		}
	}
	if options != 0 {
		return nil, dotnet.Refuse("RegexOptions %d", options)
	}
	var err error
	if p.Regexp, err = regexp2.Compile(text, flags, regexp2.OptionMaxBacktrackingStackSize(4<<20)); err != nil {
		return nil, dotnet.Refuse("the regular expression %.60q (%v)", text, err)
	}
	p.MatchTimeout = matchTimeout
	return p, nil
}
