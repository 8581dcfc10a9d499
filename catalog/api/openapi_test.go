package api

import (
	"encoding/json"
	"flag"
	"net/http"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3gen"
)

var update = flag.Bool("update", false, "write openapi.json from the route table")

func TestOpenAPI_MatchesTheRouteTable(t *testing.T) {
	want, err := json.MarshalIndent(document(t), "", " ")
	if err != nil {
		t.Fatal(err)
	}
	loaded, err := openapi3.NewLoader().LoadFromData(want)
	if err == nil {
		err = loaded.Validate(t.Context())
	}
	if err == nil && *update {
		err = os.WriteFile("openapi.json", append(want, '\n'), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	if !*update && string(openAPI) != string(want)+"\n" {
		t.Error("openapi.json is out of date: run go test ./catalog/api -run OpenAPI -update")
	}
}

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

func document(t *testing.T) *openapi3.T {
	failure := openapi3.NewResponse().WithDescription("A failure").WithJSONSchemaRef(schemaOf(t, reflect.TypeFor[Error]()))
	doc := &openapi3.T{
		OpenAPI:  "3.0.3",
		Info:     &openapi3.Info{Title: "Sluice", Version: "1"},
		Security: openapi3.SecurityRequirements{{"token": {}}},
		Components: &openapi3.Components{
			SecuritySchemes: openapi3.SecuritySchemes{"token": {Value: &openapi3.SecurityScheme{Type: "http", Scheme: "bearer"}}},
			Responses:       openapi3.ResponseBodies{"Error": {Value: failure}},
		},
	}
	none := reflect.TypeFor[None]()
	for _, r := range new(Server).routes() {
		method, path, _ := strings.Cut(r.pattern, " ")
		operation := &openapi3.Operation{Summary: r.summary, Responses: openapi3.NewResponsesWithCapacity(2)}
		operation.Responses.Set("default", &openapi3.ResponseRef{Ref: "#/components/responses/Error"})
		for _, match := range pathParameter.FindAllStringSubmatch(path, -1) {
			operation.AddParameter(openapi3.NewPathParameter(match[1]).WithSchema(openapi3.NewStringSchema()))
		}
		if r.request != none {
			operation.RequestBody = &openapi3.RequestBodyRef{Value: openapi3.NewRequestBody().WithJSONSchemaRef(schemaOf(t, r.request))}
		}
		if success := openapi3.NewResponse().WithDescription("Success"); r.response == none {
			operation.AddResponse(http.StatusNoContent, success)
		} else {
			operation.AddResponse(http.StatusOK, success.WithJSONSchemaRef(schemaOf(t, r.response)))
		}
		doc.AddOperation(path, method, operation)
	}
	return doc
}

func schemaOf(t *testing.T, of reflect.Type) *openapi3.SchemaRef {
	schema, err := openapi3gen.NewSchemaRefForValue(reflect.Zero(of).Interface(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}
