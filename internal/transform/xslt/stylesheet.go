// Package xslt runs XSLT 1.0, with the choices that .NET's XslCompiledTransform makes.
//
// A stylesheet is read into elements (load.go), and each instruction compiles
// to a closure, with variables resolved to slots. A run writes events to a
// result (result.go), which feeds a serializer or builds a fragment.
package xslt

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

const (
	xslSpace   = "http://www.w3.org/1999/XSL/Transform"
	msxslSpace = "urn:schemas-microsoft-com:xslt"
	exslSpace  = "http://exslt.org/common"
)

// Options configures Compile.
type Options struct {
	// Root is the folder below which xsl:include, xsl:import and document() may read.
	Root string
	// Source is the stylesheet, if it is not to be read from its file.
	Source []byte
	// Language is the default of xsl:sort. If it is "", that is English.
	Language string
	// Extensions is given the stylesheet's scripts, and supplies its extension functions. It may be nil.
	Extensions func([]Script) (Binder, error)
}

// Binder finds an extension function for a call with that many arguments. For
// AnyArguments only its error counts, and runs may then call it concurrently.
type Binder func(name xmlscan.Name, args int) (Extension, error)

// Extension is an extension function.
type Extension struct {
	Call xpath.Function
	// Uses names the fields of a script that it reads or changes, and Changes those that it changes.
	Uses, Changes []string
}

// AnyArguments asks a Binder whether a function exists.
const AnyArguments = -1

// Script is an msxsl:script element.
type Script struct {
	Place            // of the first line of Text
	Namespace string // of the functions that it defines
	Language  string
	Usings    []string
	Text      string
}

// Place is a line of a stylesheet.
type Place struct {
	File string
	Line int
}

// Error is a fault of a stylesheet, found when it is compiled or run.
type Error struct {
	Place
	Err error
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// Stylesheet is a compiled stylesheet. It is safe for concurrent use.
type Stylesheet struct {
	// Source and Target are the names of the input's and the output's root
	// element. Each is zero unless the stylesheet makes it plain.
	Source, Target xmlscan.Name

	files     *files
	documents map[string]*xpath.Document // those that document() names with a literal
	places    []Place
	modes     map[xmlscan.Name]*mode
	start     *mode // the default mode
	globals   []*global
	acting    []*global // see actingGlobals
	spaces    []spaceRule
	output    outputOptions
	runs      sync.Pool
}

// Compile compiles the stylesheet in a file. It returns the files that it read
// or tried to, even with an error.
func Compile(file string, options Options) (sheet *Stylesheet, read []string, err error) {
	c := newCompiler(options)
	err = new(xpath.Env).Catch(func() { c.compile(file) })
	if err != nil {
		return nil, c.read, err
	}
	return c.sheet, c.read, nil
}

// Method is "xml", "html" or "text". It is "" where the output's root decides between the first two.
func (s *Stylesheet) Method() string { return s.output.method }

// Charset names the output's encoding, in lower case.
func (s *Stylesheet) Charset() string { return cmp.Or(s.output.charset, "utf-8") }
