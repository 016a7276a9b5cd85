package web

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"vclab/internal/portal"
)

// apiBodyLimit is many times the largest body that means anything.
const apiBodyLimit = 4 << 10

const schemaPrefix = "#/components/schemas/"

// api is the JSON API. It is huma's Mux, so that each operation becomes a route and gets the guard.
type api struct {
	*Server
	huma  huma.API
	table []route
}

func (s *Server) apiRoutes() []route {
	a := s.newAPI()
	document, err := json.Marshal(a.huma.OpenAPI())
	if err != nil {
		panic(err) // it is made of types alone
	}
	return append(a.table,
		route{pattern: "GET /openapi.json", public: true, handle: tagged(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(document)
		})},
		route{pattern: "GET /healthz", public: true, handle: s.health},
		route{pattern: "GET /metrics", handle: s.metrics()},
	)
}

func (s *Server) newAPI() *api {
	a := &api{Server: s}
	a.huma = humago.New(a, huma.Config{Formats: huma.DefaultFormats, DefaultFormat: "application/json", OpenAPI: &huma.OpenAPI{
		Info: &huma.Info{Title: "vclab", Version: "1", Description: "The seats, labs and hosts of a site of virtual labs. " +
			"A seat is open to its own people, its lab's staff and admins; a lab to its staff and admins; and /api/admin to admins."},
		Security: []map[string][]string{{"token": {}}},
		Components: &huma.Components{
			Schemas: huma.NewMapRegistry(schemaPrefix, schemaName),
			SecuritySchemes: map[string]*huma.SecurityScheme{"token": {
				Type: "http", Scheme: "bearer", Description: "A personal token from `vclab access`. It acts as its holder, until it expires or is revoked.",
			}},
		},
	}})
	a.addSeats()
	a.addSite()
	allowNils(a.huma.OpenAPI().Components.Schemas)
	return a
}

// HandleFunc is called by huma for each operation.
func (a *api) HandleFunc(pattern string, handle func(http.ResponseWriter, *http.Request)) {
	if strings.HasPrefix(pattern, http.MethodGet) {
		handle = tagged(handle)
	}
	a.table = append(a.table, route{pattern: pattern, handle: handle})
}

// ServeHTTP serves nothing: the only way to an operation is through the guard.
func (*api) ServeHTTP(w http.ResponseWriter, r *http.Request) { http.NotFound(w, r) }

// schemaName keeps the report's Lab, Host and Session apart from the portal's.
func schemaName(t reflect.Type, hint string) string {
	name := huma.DefaultSchemaNamer(t, hint)
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if strings.HasSuffix(t.PkgPath(), "/report") && name != "Report" {
		return "Report" + name
	}
	return strings.TrimPrefix(name, "Api")
}

// allowNils mends what huma assumes of a pointer to a struct. A nil one is null, or if it is embedded, leaves its fields out.
func allowNils(registry huma.Registry) {
	for name, schema := range registry.Map() {
		t := registry.TypeFromRef(schemaPrefix + name)
		for _, field := range reflect.VisibleFields(t) {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			switch required := slices.Index(schema.Required, key); {
			case required < 0:
			case len(field.Index) > 1 && t.Field(field.Index[0]).Type.Kind() == reflect.Pointer:
				schema.Required = slices.Delete(schema.Required, required, required+1)
			case field.Type.Kind() == reflect.Pointer && schema.Properties[key].Ref != "":
				schema.Properties[key] = &huma.Schema{AnyOf: []*huma.Schema{schema.Properties[key], {Type: "null"}}}
			}
		}
	}
}

// answer is a response that is only a body.
type answer[T any] struct{ Body T }

// operation registers a handler under a pattern of http.ServeMux. One that is not a GET answers 202.
func operation[In, Out any](a *api, pattern, id, summary string, handle func(caller, *In) (Out, error)) {
	op := huma.Operation{OperationID: id, Summary: summary, MaxBodyBytes: apiBodyLimit, Tags: []string{"seats"},
		Errors: []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests}}
	if op.Method, op.Path, _ = strings.Cut(pattern, " "); op.Method != http.MethodGet {
		op.DefaultStatus, op.Errors = http.StatusAccepted, append(op.Errors, http.StatusConflict)
		op.Description = "The request is on disk when this answers, and is carried out afterwards. The answer is the seat as it then stands."
	}
	if op.Method == http.MethodPost {
		op.Errors = append(op.Errors, http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType)
	}
	if strings.Contains(op.Path, "{lab}") {
		op.Errors = append(op.Errors, http.StatusNotFound)
	}
	if strings.HasPrefix(op.Path, adminPath) {
		op.Tags = []string{"admin"}
	}
	// The guard reads these, so no input has them.
	for _, name := range []string{"lab", "seat"} {
		if strings.Contains(op.Path, "{"+name+"}") {
			op.Parameters = append(op.Parameters, &huma.Param{Name: name, In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}})
		}
	}
	huma.Register(a.huma, op, func(ctx context.Context, in *In) (*answer[Out], error) {
		out, err := handle(callerOf(ctx), in)
		if err != nil {
			return nil, a.problem(id, err)
		}
		return &answer[Out]{out}, nil
	})
}

// problem gives an error its status. What is not meant for the caller goes to the log.
func (a *api) problem(operation string, err error) error {
	if refusal, ok := errors.AsType[portal.Refusal](err); ok {
		return huma.Error409Conflict(string(refusal))
	}
	if errors.Is(err, portal.ErrForbidden) {
		return huma.Error403Forbidden(err.Error())
	}
	a.Log.Error().Err(err).Str("operation", operation).Msg("the API failed")
	return huma.Error500InternalServerError("The server's log says what went wrong.")
}

// tagged gives a successful answer an ETag, and leaves it out for a client that has it already.
func tagged(handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		held := &heldAnswer{ResponseWriter: w, status: http.StatusOK}
		if handle(held, r); held.status != http.StatusOK {
			w.WriteHeader(held.status)
			_, _ = held.body.WriteTo(w)
			return
		}
		sum := sha256.Sum256(held.body.Bytes())
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sum[:12]))
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(held.body.Bytes()))
	}
}

type heldAnswer struct {
	http.ResponseWriter
	status int
	body   bytes.Buffer
}

func (h *heldAnswer) WriteHeader(status int)      { h.status = status }
func (h *heldAnswer) Write(p []byte) (int, error) { return h.body.Write(p) }

// listed has an empty list written as [], not as null.
func listed[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
