package transform

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/postroom-io/postroom/internal/transform/btm"
	"github.com/postroom-io/postroom/internal/transform/csharp"
	"github.com/postroom-io/postroom/internal/transform/xpath"
	"github.com/postroom-io/postroom/internal/transform/xslt"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// extensions supplies one map's extension functions: its own C#, BizTalk's functoids, and tables.
type extensions struct {
	options Options
	classes map[string]string // of external assemblies, by namespace
	scripts map[string]*csharp.Script
	tables  map[tableUse]map[string]string
	read    []string
	// mu guards bind, which function-available() may call during runs.
	mu sync.Mutex
}

func (x *extensions) start(scripts []xslt.Script) (xslt.Binder, error) {
	blocks := map[string][]csharp.Block{}
	for _, s := range scripts {
		blocks[s.Namespace] = append(blocks[s.Namespace], csharp.Block{Language: s.Language, Text: s.Text, File: s.File, Line: s.Line, Usings: s.Usings})
	}
	x.scripts, x.tables = map[string]*csharp.Script{}, map[tableUse]map[string]string{}
	for _, namespace := range slices.Sorted(maps.Keys(blocks)) {
		script, err := csharp.Compile(blocks[namespace], x.options.Culture)
		if err != nil {
			return nil, err
		}
		x.scripts[namespace] = script
	}
	return x.bind, nil
}

// maxArguments is how far function-available() looks for an overload.
const maxArguments = 100

func (x *extensions) bind(name xmlscan.Name, args int) (none xslt.Extension, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if args != xslt.AnyArguments {
		return x.find(name, args)
	}
	if _, given := x.options.Functions[x.externalName(name)]; given {
		return none, nil
	}
	for args := range maxArguments {
		// A method that we cannot run exists all the same, and so is refused where it is called.
		if _, err = x.find(name, args); !errors.As(err, new(missingError)) {
			return none, nil
		}
	}
	return none, err
}

// missingError says that nothing defines a function.
type missingError struct{ message string }

func (e missingError) Error() string { return e.message }

// tableError is a fault of a function's table.
type tableError struct{ error }

func (x *extensions) find(name xmlscan.Name, args int) (none xslt.Extension, _ error) {
	external := x.externalName(name)
	if f, given := x.options.Functions[external]; given {
		call, err := x.bindTable(external, f, args)
		if err != nil {
			return none, tableError{err}
		}
		return xslt.Extension{Call: call}, nil
	}
	missing := fmt.Sprintf("%s is not in the map, and no assembly can be called; "+
		"give it a table of results under `functions`, as in {%q: {table: values.csv}}", external, external)
	if script := x.scripts[name.Space()]; script != nil {
		method, err := script.Method(name.Local(), args)
		if err == nil {
			return xslt.Extension{Call: bindMethod(script, method), Uses: method.Uses, Changes: method.Changes}, nil
		} else if !errors.Is(err, csharp.ErrNoMethod) {
			return none, err
		}
		missing = err.Error()
	}
	if name.Space() == btm.Namespace {
		if f, err := btm.Bind(name.Local(), args, x.options.Culture); !errors.Is(err, btm.ErrNoFunction) {
			return xslt.Extension{Call: f}, err
		}
	}
	return none, missingError{missing}
}

// externalName is Class.Method, or namespace#Method where no .btm says which class a namespace stands for.
func (x *extensions) externalName(name xmlscan.Name) string {
	if class := x.classes[name.Space()]; class != "" {
		return class + "." + name.Local()
	}
	return name.String()
}

// scriptRun is a script's state for one document.
type scriptRun struct {
	*csharp.Run
	args []csharp.Value
}

func bindMethod(script *csharp.Script, method *csharp.Method) xpath.Function {
	return func(env *xpath.Env, args []xpath.Value) (xpath.Value, error) {
		run := env.State(script, func() any {
			return &scriptRun{Run: script.NewRun(csharp.Env{Now: env.Now, NewGUID: env.NewGUID, Spend: env.Spend, Grow: env.Grow})}
		}).(*scriptRun)
		run.args = run.args[:0]
		for i, kind := range method.Params {
			run.args = append(run.args, scriptValue(args[i], kind))
		}
		result, err := run.Call(method, run.args)
		switch result.Kind {
		case csharp.String:
			return xpath.StringValue(result.String), err
		case csharp.Number:
			return xpath.NumberValue(result.Number), err
		case csharp.Boolean:
			return xpath.BooleanValue(result.Boolean), err
		}
		return xpath.NodesValue(nil), err
	}
}

func scriptValue(v xpath.Value, kind csharp.Kind) csharp.Value {
	switch kind {
	case csharp.Number:
		return csharp.Value{Kind: kind, Number: v.Number()}
	case csharp.Boolean:
		return csharp.Value{Kind: kind, Boolean: v.Boolean()}
	}
	return csharp.Value{Kind: kind, String: v.String()}
}
