package console

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
)

const apiPrefix = "/api/v1"

// endpoint is a route of the API. The OpenAPI description is made from these,
// and from the types that their functions take and give.
type endpoint struct {
	method, path string
	// id names the operation in generated clients.
	id, summary string
	needs       role
	parameters  []parameter
	handling
}

// parameter is one of the address's query.
type parameter struct {
	name, kind, help string
}

// handling is a function, and the types that it reads and writes.
type handling struct {
	serve             func(*visit) error
	request, response reflect.Type
}

// rawBody, as a request or a response, is a message's own bytes.
type rawBody struct{}

// gives handles a request that has no body.
func gives[Out any](f func(*visit) (Out, error)) handling {
	return handling{response: reflect.TypeFor[Out](), serve: func(v *visit) error {
		out, err := f(v)
		if err == nil {
			v.writeJSON(http.StatusOK, out)
		}
		return err
	}}
}

// takes handles a request whose body is JSON. An unknown key is refused, since
// a misspelt condition or dry_run would otherwise widen an action.
func takes[In, Out any](f func(*visit, In) (Out, error)) handling {
	h := gives(func(v *visit) (out Out, err error) {
		if err := limitBody(v, maxForm); err != nil {
			return out, err
		}
		var in In
		decoder := json.NewDecoder(v.Body)
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&in); errors.Is(err, io.EOF) {
			return out, refusef(http.StatusBadRequest, "the request has no body; send a JSON object")
		} else if err != nil {
			return out, unreadable(err)
		}
		if decoder.More() {
			return out, refusef(http.StatusBadRequest, "the request goes on after its JSON object")
		}
		return f(v, in)
	})
	h.request = reflect.TypeFor[In]()
	return h
}

// takesMessage handles a request whose body is a message.
func takesMessage[Out any](f func(*visit, io.Reader) (Out, error)) handling {
	h := gives(func(v *visit) (out Out, err error) {
		if err := limitBody(v, maxUpload); err != nil {
			return out, err
		}
		return f(v, blamingReader{v.Body})
	})
	h.request = reflect.TypeFor[rawBody]()
	return h
}

func (c *Console) apiHandler() http.Handler {
	mux := http.NewServeMux()
	methods := map[string][]string{}
	for _, e := range c.endpoints() {
		mux.Handle(e.method+" "+apiPrefix+e.path, c.serveAPI(e.needs, func(v *visit) error {
			if err := e.checkParameters(v); err != nil {
				return err
			}
			return e.serve(v)
		}))
		methods[e.path] = append(methods[e.path], e.method)
	}
	for path, allowed := range methods {
		mux.Handle(apiPrefix+path, c.serveAPI(reader, func(v *visit) error {
			v.w.Header().Set("Allow", strings.Join(allowed, ", "))
			return refusef(http.StatusMethodNotAllowed, "use %s here", strings.Join(allowed, " or "))
		}))
	}
	mux.Handle("/", c.serveAPI(reader, func(*visit) error {
		return refusef(http.StatusNotFound, "there is no such route; %s/openapi.json lists them", apiPrefix)
	}))
	return mux
}

func (e endpoint) checkParameters(v *visit) error {
	values, err := v.query()
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		i := slices.IndexFunc(e.parameters, func(p parameter) bool { return p.name == name })
		if i < 0 {
			return refusef(http.StatusBadRequest, "%q is not a parameter of this route; %s/openapi.json lists them", name, apiPrefix)
		}
		if len(values[name]) > 1 && e.parameters[i].kind != "array" {
			return refusef(http.StatusBadRequest, "%s can be given only once", name)
		}
	}
	return nil
}

// apiError is the body of every answer but 200.
type apiError struct {
	Error string `json:"error"`
}

// serveAPI takes bearer tokens only. A browser's session does not open the API.
func (c *Console) serveAPI(needs role, serve func(*visit) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v := &visit{Request: r, w: w}
		var err error
		switch v.user = c.bearer(v); {
		case v.user.role >= needs:
			err = serve(v)
		case v.user.role == nobody:
			w.Header().Set("WWW-Authenticate", "Bearer")
			err = refusef(http.StatusUnauthorized, "send the header \"Authorization: Bearer TOKEN\"; `postroom token` prints the token")
		default:
			err = errReadOnly
		}
		if err != nil {
			v.writeJSON(c.statusOf(v, err), apiError{err.Error()})
		}
	}
}

func (v *visit) writeJSON(status int, value any) {
	v.w.Header().Set("Content-Type", "application/json")
	v.w.WriteHeader(status)
	_ = json.NewEncoder(v.w).Encode(value) // the client has gone
}
