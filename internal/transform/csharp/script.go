// Package csharp runs the C# of a map's msxsl:script blocks, with the results that .NET Framework gives.
//
// Source is split into tokens (lex.go), parsed (parse*.go), and then checked and turned into closures in one pass
// (compile*.go). Names, types and overloads are all settled by then. Each lib_*.go has the table of one library type.
// What is not there is refused, with its name and line; nothing is guessed.
package csharp

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/postroom-io/postroom/internal/dotnet"
)

// Block is one msxsl:script element.
type Block struct {
	Language string // its language attribute, without which the language is JScript
	Text     string
	File     string
	Line     int      // of the first line of Text
	Usings   []string // the namespaces of its msxsl:using children
}

// Error is code that is refused or, from Run.Call, code that failed.
type Error struct {
	File    string
	Line    int
	Message string
	Err     error // the error of Env.Spend, if that ended the run
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message) }

func (e *Error) Unwrap() error { return e.Err }

// ErrNoMethod is what Script.Method wraps if no method has that name and number of parameters.
var ErrNoMethod = errors.New("no such C# method")

// Script is compiled code. It is safe for concurrent use.
type Script struct {
	files      []string // of each block
	usings     []string
	culture    *dotnet.Culture
	methods    map[string][]*member
	fields     map[string]*variable
	fieldCount int
	initialize *function // sets the fields
}

// refusal is the panic with which the parser and the compiler give up.
type refusal struct {
	at      position
	message string
}

func refuse(at position, message string, args ...any) {
	panic(&refusal{at, fmt.Sprintf(message, args...)})
}

func attempt(step func()) (refused *refusal) {
	defer func() {
		if p := recover(); p != nil {
			var ours bool
			if refused, ours = p.(*refusal); !ours {
				panic(p)
			}
		}
	}()
	step()
	return nil
}

func (s *Script) errorAt(at position, message string) *Error {
	return &Error{File: s.files[at.block], Line: int(at.line), Message: "C#: " + message}
}

var (
	compiling   sync.Mutex // guards the library's types, to which compiling adds
	loadLibrary = sync.OnceFunc(defineLibrary)
)

// Compile takes all the blocks of one namespace, which make one class. The culture is "" for en-US.
//
// A fault inside a method is reported by Method, so code that the map never calls does not stop it.
func Compile(blocks []Block, culture string) (*Script, error) {
	s := &Script{usings: defaultUsings, culture: dotnet.EnUS, methods: map[string][]*member{}, fields: map[string]*variable{}}
	if culture != "" {
		var found bool
		if s.culture, found = dotnet.FindCulture(culture); !found {
			return nil, unknownCulture(culture)
		}
	}
	for _, b := range blocks {
		if !slices.Contains([]string{"c#", "cs", "csharp"}, strings.ToLower(b.Language)) {
			return nil, &Error{File: b.File, Line: b.Line, Message: languageName(b.Language) + " scripts are not supported: rewrite this one in C#"}
		}
		s.files, s.usings = append(s.files, b.File), slices.Concat(s.usings, b.Usings)
	}
	compiling.Lock()
	defer compiling.Unlock()
	loadLibrary()
	refused := attempt(func() {
		var declarations []*declaration
		for i, b := range blocks {
			p := parser{tokens: lex(b.Text, position{int32(i), int32(b.Line)})}
			declarations = append(declarations, p.declarations()...)
		}
		s.compile(declarations)
	})
	if refused == nil {
		refused = s.initialize.firstRefusal()
	}
	if refused != nil {
		return nil, s.errorAt(refused.at, refused.message)
	}
	return s, nil
}

func languageName(language string) string {
	switch strings.ToLower(language) {
	case "", "js", "jscript", "javascript":
		return "JScript"
	case "vb", "vbs", "vbnet", "visualbasic", "vbscript":
		return "VB.NET"
	}
	return language
}
