package mcp

import (
	"cmp"
	"context"

	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/lsp/query"
)

type lspInput struct {
	Kind   query.Kind `json:"kind"`
	Path   string     `json:"path,omitempty" jsonschema:"a file; for diagnostics and search also a folder, by default the root"`
	Line   int        `json:"line,omitempty" jsonschema:"from 1"`
	Column int        `json:"column,omitempty" jsonschema:"from 1, in characters"`
	Name   string     `json:"name,omitempty" jsonschema:"what search looks for, or the new name for rename"`
}

type lspOutput struct {
	query.Result
	Omitted int `json:"omitted,omitempty" jsonschema:"how many more items there are: ask more narrowly"`
}

func (c *call) lsp(ctx context.Context, in lspInput) (out lspOutput, err error) {
	if in.Path == "" && in.Kind != query.Diagnostics && in.Kind != query.Search {
		return out, fault.New(fault.Usage, "%.40s needs a path", in.Kind).Cure("Name a file.")
	}
	paths, err := c.readable(ctx, cmp.Or(in.Path, "."))
	if err != nil {
		return out, err
	}
	request := query.Request{Kind: in.Kind, Dir: c.agent.Root(), Path: paths[0], Line: in.Line, Column: in.Column, Name: in.Name}
	if in.Kind == query.Diagnostics {
		request.Path, request.Paths = "", paths
	}
	c.say("waiting for the language server")
	result, err := query.Run(ctx, c.agent.Asker(c.elicit), request)
	if err != nil {
		return out, err
	}
	out.Result = *result
	for i := range out.Locations {
		out.Locations[i].Path = c.relative(out.Locations[i].Path)
	}
	for i := range out.Symbols {
		out.Symbols[i].Path = c.relative(out.Symbols[i].Path)
	}
	for i := range out.Diagnostics {
		d := &out.Diagnostics[i]
		d.Path, d.Message = c.relative(d.Path), cut(d.Message, maxText/8)
	}
	for i := range out.Edits {
		e := &out.Edits[i]
		e.Path, e.NewPath, e.Diff = c.relative(e.Path), c.relative(e.NewPath), cut(e.Diff, maxText)
	}
	if out.Hover != nil {
		out.Hover = new(cut(*out.Hover, maxText))
	}
	out.Locations, out.Symbols = fit(out.Locations, &out.Omitted), fit(out.Symbols, &out.Omitted)
	out.Diagnostics, out.Edits = fit(out.Diagnostics, &out.Omitted), fit(out.Edits, &out.Omitted)
	return out, nil
}
