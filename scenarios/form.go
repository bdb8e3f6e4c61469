package scenarios

import (
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"
)

type (
	schema = jsonschema.Schema
	// definitions holds the schemas that others refer to by name.
	definitions = map[string]*schema
)

// A form is one piece of the language: how it is read, how it is written, and
// its JSON Schema. The grammar is made of forms, so the three cannot drift apart.
type form[T any] struct {
	read   func(n *node, into *T) *Error
	write  func(value *T) *node
	schema func(definitions) *schema
}

// then adds a step after reading, which checks or completes the value.
func (f form[T]) then(finish func(n *node, value *T) *Error) form[T] {
	read := f.read
	f.read = func(n *node, into *T) *Error {
		if err := read(n, into); err != nil {
			return err
		}
		return finish(n, into).at(n.Line)
	}
	return f
}

// where adds a check of the value.
func (f form[T]) where(check func(T) *Error) form[T] {
	return f.then(func(_ *node, value *T) *Error { return check(*value) })
}

// lined stores where the value was written.
func (f form[T]) lined(line func(*T) *int) form[T] {
	return f.then(func(n *node, value *T) *Error {
		*line(value) = n.Line
		return nil
	})
}

// refined adds to the schema what a check demands.
func (f form[T]) refined(refine func(*schema)) form[T] {
	plain := f.schema
	f.schema = func(d definitions) *schema {
		s := plain(d)
		refine(s)
		return s
	}
	return f
}

// named refers to a form that is used often, or that contains itself.
func named[T any](name string, f *form[T]) form[T] {
	return form[T]{
		read:  func(n *node, into *T) *Error { return f.read(n, into) },
		write: func(value *T) *node { return f.write(value) },
		schema: func(d definitions) *schema {
			if _, begun := d[name]; !begun {
				d[name] = nil
				d[name] = f.schema(d)
			}
			return &schema{Ref: "#/$defs/" + name}
		},
	}
}

// part is a form for the whole of a T that fills one part of it.
func part[T, V any](at func(*T) *V, f form[V]) form[T] {
	return form[T]{
		read:   func(n *node, into *T) *Error { return f.read(n, at(into)) },
		write:  func(value *T) *node { return f.write(at(value)) },
		schema: f.schema,
	}
}

// optional tells a value that was given from one that was not.
func optional[T any](f form[T]) form[*T] {
	return form[*T]{
		read: func(n *node, into **T) *Error {
			*into = new(T)
			return f.read(n, *into)
		},
		write:  func(value **T) *node { return f.write(*value) },
		schema: f.schema,
	}
}

// either reads nodes of one kind with first and all others with second. It
// writes with first the values that useFirst picks.
func either[T any](kind yaml.Kind, first, second form[T], useFirst func(*T) bool) form[T] {
	return form[T]{
		read: func(n *node, into *T) *Error {
			if n.Kind == kind {
				return first.read(n, into)
			}
			return second.read(n, into)
		},
		write: func(value *T) *node {
			if useFirst(value) {
				return first.write(value)
			}
			return second.write(value)
		},
		schema: func(d definitions) *schema { return anyOf(first.schema(d), second.schema(d)) },
	}
}

func anyOf(schemas ...*schema) *schema { return &schema{AnyOf: schemas} }

func wrongShape(n *node, want string) *Error {
	found := quote(n.Value)
	switch {
	case n.Kind == yaml.MappingNode:
		found = "a mapping"
	case n.Kind == yaml.SequenceNode:
		found = "a list"
	case isMissing(n):
		found = "nothing"
	}
	return problem("expected %s, but found %s", want, found).at(n.Line).cure("Write %s here.", want)
}

func list[T any](item form[T]) form[[]T] {
	return form[[]T]{
		read: func(n *node, into *[]T) *Error {
			if isMissing(n) {
				return nil
			}
			if n.Kind != yaml.SequenceNode {
				return wrongShape(n, "a list")
			}
			*into = slices.Grow(*into, len(n.Content))[:len(n.Content)]
			for i, child := range n.Content {
				if err := item.read(child, &(*into)[i]); err != nil {
					return err.at(child.Line)
				}
			}
			return nil
		},
		write: func(values *[]T) *node {
			n := listNode()
			for i := range *values {
				n.Content = append(n.Content, item.write(&(*values)[i]))
			}
			return n
		},
		schema: func(d definitions) *schema { return &schema{Type: "array", Items: item.schema(d)} },
	}
}

// oneOrMany is a list that needs no brackets around a single item.
func oneOrMany[T any](item form[T]) form[[]T] {
	one := form[[]T]{
		read: func(n *node, into *[]T) *Error {
			*into = make([]T, 1)
			return item.read(n, &(*into)[0])
		},
		write:  func(values *[]T) *node { return item.write(&(*values)[0]) },
		schema: item.schema,
	}
	return either(yaml.SequenceNode, list(item), one, func(values *[]T) bool { return len(*values) != 1 })
}

func notEmpty[T any](f form[[]T]) form[[]T] {
	return f.where(func(values []T) *Error {
		if len(values) == 0 {
			return problem("the list is empty").cure("Give it at least one entry.")
		}
		return nil
	}).refined(func(s *schema) { s.MinItems = new(1) })
}

// byName reads a mapping with keys of the user's choice into a list, in the order written.
func byName[T any](name, value form[T]) form[[]T] {
	return form[[]T]{
		read: func(n *node, into *[]T) *Error {
			if n.Kind != yaml.MappingNode && !isMissing(n) {
				return wrongShape(n, "a mapping")
			}
			for key, child := range entries(n) {
				var entry T
				if err := name.read(key, &entry); err != nil {
					return err.at(key.Line)
				}
				if err := value.read(child, &entry); err != nil {
					return err.at(key.Line).under(shorten(key.Value, 60))
				}
				*into = append(*into, entry)
			}
			return nil
		},
		write: func(values *[]T) *node {
			n := mappingNode()
			for i := range *values {
				n.Content = append(n.Content, name.write(&(*values)[i]), value.write(&(*values)[i]))
			}
			return n
		},
		schema: func(d definitions) *schema { return &schema{Type: "object", AdditionalProperties: value.schema(d)} },
	}
}

// A field is one key of an object.
type field[T any] struct {
	key, help string
	required  bool
	form[T]
	// same says whether two objects agree in this field.
	same func(a, b *T) bool
}

func key[T, V any](name, help string, at func(*T) *V, f form[V]) field[T] {
	return field[T]{key: name, help: help, form: part(at, f), same: func(a, b *T) bool { return reflect.DeepEqual(at(a), at(b)) }}
}

func (f field[T]) needed() field[T] {
	f.required = true
	return f
}

// within makes the fields of a part into fields of the whole.
func within[T, V any](at func(*T) *V, fields ...field[V]) []field[T] {
	whole := make([]field[T], len(fields))
	for i, f := range fields {
		whole[i] = field[T]{f.key, f.help, f.required, part(at, f.form), func(a, b *T) bool { return f.same(at(a), at(b)) }}
	}
	return whole
}

// An object is a mapping with fixed keys.
type object[T any] struct {
	fields []field[T]
	// base holds the values that need not be written. Reading does not apply them.
	base T
}

func fields[T any](all ...field[T]) object[T] { return object[T]{fields: all} }

func (o object[T]) form() form[T] { return form[T]{o.read, o.write, o.schema} }

func (o object[T]) keys() []string {
	keys := make([]string, len(o.fields))
	for i, f := range o.fields {
		keys[i] = f.key
	}
	return keys
}

func (o object[T]) index(name string) int {
	return slices.IndexFunc(o.fields, func(f field[T]) bool { return f.key == name })
}

func (o object[T]) read(n *node, into *T) *Error {
	if n.Kind != yaml.MappingNode {
		return wrongShape(n, "a mapping with keys such as "+strings.Join(o.keys()[:min(3, len(o.fields))], ", "))
	}
	for key, value := range entries(n) {
		i := o.index(key.Value)
		if i < 0 {
			return unknownKey(key, value, o.keys())
		}
		if err := o.fields[i].read(value, into); err != nil {
			return err.at(key.Line).under(key.Value)
		}
	}
	for _, f := range o.fields {
		if f.required && keyOf(n, f.key) == nil {
			return problem("the key %q is missing", f.key).at(n.Line).cure("Add `%s`. %s", f.key, f.help)
		}
	}
	return nil
}

func unknownKey(key, value *node, valid []string) *Error {
	err := unknown("key", key.Value, valid).at(key.Line)
	if isMissing(value) && nearest(key.Value, valid) == "" {
		err.Cure += " Inside { }, put a space after each colon, and quotes around text that holds a comma."
	}
	return err
}

func (o object[T]) write(value *T) *node {
	n := mappingNode()
	for _, f := range o.fields {
		if f.required || !f.same(value, &o.base) {
			n.Content = append(n.Content, word(f.key), f.write(value))
		}
	}
	return n
}

func (o object[T]) schema(d definitions) *schema {
	s := &schema{Type: "object", Properties: definitions{}, AdditionalProperties: &schema{Not: &schema{}}, PropertyOrder: o.keys()}
	for _, f := range o.fields {
		s.Properties[f.key] = f.schema(d)
		s.Properties[f.key].Description = f.help
		if f.required {
			s.Required = append(s.Required, f.key)
		}
	}
	return s
}

// short lets the value of the first key stand for the whole object.
func (o object[T]) short() form[T] {
	first := o.fields[0]
	return either(yaml.MappingNode, o.form(), first.form, func(value *T) bool {
		return !first.required && first.same(value, &o.base) ||
			slices.ContainsFunc(o.fields[1:], func(f field[T]) bool { return !f.same(value, &o.base) })
	})
}

// A variant is one kind of a union: an object whose first key tells the kind.
type variant[T any] struct {
	object[T]
	holds func(*T) bool
}

// kind makes the fields of the type V into a variant of the interface I.
func kind[I, V any](own ...field[V]) variant[I] {
	unwrap := func(value *I) *V {
		v, _ := any(*value).(V)
		return &v
	}
	own[0].required = true
	all := within(unwrap, own...)
	for i := range all {
		all[i].read = func(n *node, into *I) *Error {
			v := unwrap(into)
			err := own[i].read(n, v)
			*into, _ = any(*v).(I)
			return err
		}
	}
	return variant[I]{fields(all...), func(value *I) bool {
		_, ok := any(*value).(V)
		return ok
	}}
}

// union reads the first of the variants whose first key is present.
func union[T any](what string, variants ...variant[T]) form[T] {
	return form[T]{
		read: func(n *node, into *T) *Error {
			i := slices.IndexFunc(variants, func(v variant[T]) bool { return keyOf(n, v.fields[0].key) != nil })
			if i < 0 {
				return noVariant(what, n, variants)
			}
			for _, other := range variants[i+1:] {
				if key := keyOf(n, other.fields[0].key); key != nil && variants[i].index(key.Value) < 0 {
					return problem("%q and %q are in one %s", variants[i].fields[0].key, key.Value, what).at(key.Line).
						cure("Give each a list entry of its own, which begins with a dash.")
				}
			}
			return variants[i].read(n, into)
		},
		write: func(value *T) *node {
			if i := slices.IndexFunc(variants, func(v variant[T]) bool { return v.holds(value) }); i >= 0 {
				return variants[i].write(value)
			}
			return mappingNode()
		},
		schema: func(d definitions) *schema {
			s := anyOf()
			for _, v := range variants {
				s.AnyOf = append(s.AnyOf, v.schema(d))
			}
			return s
		},
	}
}

func noVariant[T any](what string, n *node, variants []variant[T]) *Error {
	var heads, others []string
	for _, v := range variants {
		heads, others = append(heads, v.fields[0].key), append(others, v.keys()[1:]...)
	}
	cure := "Begin it with one of these keys and a colon: " + strings.Join(heads, ", ") + "."
	if n.Kind != yaml.MappingNode {
		return wrongShape(n, "a "+what).cure("%s", cure)
	}
	for key := range entries(n) {
		if !slices.Contains(others, key.Value) {
			return unknown(what, key.Value, heads).at(key.Line)
		}
	}
	return problem("the %s does not say what it is", what).at(n.Line).cure("%s", cure)
}
