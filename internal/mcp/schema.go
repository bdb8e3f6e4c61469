package mcp

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/procwit/procwit/lsp/query"
)

// must is for schemas, which depend on no input.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func oneOf[T ~string](words ...T) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string"}
	for _, word := range words {
		schema.Enum = append(schema.Enum, string(word))
	}
	return schema
}

func schemaOf[T any]() *jsonschema.Schema {
	return must(jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage](): {Description: "any JSON value"},
		reflect.TypeFor[step]():            {Type: "object"},
		reflect.TypeFor[seconds]():         {Type: "number", Minimum: new(0.0), Maximum: new(maxWait.Seconds())},
		reflect.TypeFor[part]():            oneOf(partSummary, partOutput, partProcesses, partFiles),
		reflect.TypeFor[query.Kind](): oneOf(query.Definition, query.References, query.Implementation, query.Hover,
			query.Callers, query.Rename, query.Symbols, query.Search, query.Diagnostics),
	}}))
}

// argumentSchema gives each argument one type, because some clients take no list of types.
func argumentSchema[T any]() *jsonschema.Resolved {
	schema := schemaOf[T]()
	for _, argument := range schema.Properties {
		if argument.Items != nil {
			argument.Type, argument.Types = "array", nil
		}
	}
	return must(schema.Resolve(nil))
}

// decode takes null for an argument that was left out, as models often write it.
func decode[T any](schema *jsonschema.Resolved, arguments []byte) (in T, err error) {
	if len(arguments) == 0 {
		arguments = []byte("{}")
	}
	var fields map[string]any
	if json.Unmarshal(arguments, &fields) != nil {
		return in, errors.New("they are not a JSON object")
	}
	maps.DeleteFunc(fields, func(_ string, value any) bool { return value == nil })
	if err := schema.Validate(fields); err != nil {
		return in, err
	}
	err = json.Unmarshal(arguments, &in)
	return in, err
}
