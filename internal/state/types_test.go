package state

import (
	"go/ast"
	"go/parser"
	"go/token"
	"strconv"
	"testing"
	"time"
)

// declaredTypes reads the constants of Type from the source, so that a new one is
// tested without being listed here.
func declaredTypes(t *testing.T) (types []Type) {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), "types.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok && spec.Type != nil && spec.Type.(*ast.Ident).Name == "Type" {
			value, _ := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)
			types = append(types, Type(value))
		}
	}
	return types
}

func TestEveryTypeHasAWholeRow(t *testing.T) {
	types := declaredTypes(t)
	if len(types) != len(recordTypes) {
		t.Errorf("%d types are declared, and the table has %d rows", len(types), len(recordTypes))
	}
	for _, kind := range types {
		if row := recordTypes[kind]; row.fold == nil || row.describe == nil {
			t.Fatalf("%s lacks its row, or a column", kind)
		}
		// An erased or damaged record has only its head.
		r := &Record{Head: Head{Type: kind, Subject: "id"}, Seq: 1}
		if c := new(Case).Fold(r); c.Seq != 1 || r.Describe("en") == r.Describe("ru") {
			t.Errorf("%s without a body folds to %+v, and reads %q", kind, c, r.Describe("ru"))
		}
	}
}

func TestTextIsErasedUnlessARowSaysThereIsNone(t *testing.T) {
	for kind, want := range map[Type]bool{
		Opened: true, Revised: true, Duplicate: true, Refused: true, Withdrawn: true, Resolved: true, "handoff.later.v1": true,
		Claimed: false, Delivered: false, Erased: false,
	} {
		if kind.Erasable() != want {
			t.Errorf("%s: erasable is %t", kind, !want)
		}
	}
}

func TestATypeWithoutARowIsNotWritten(t *testing.T) {
	r := &Record{Head: Head{Type: "handoff.forgotten.v1"}}
	if _, err := r.Encode("id", "salt", time.Now()); err == nil {
		t.Error("it was encoded")
	}
}

func TestActorsReadBackAsWritten(t *testing.T) {
	for text, want := range map[string]Actor{
		"":                   {},
		"ann":                {Name: "ann"},
		"slack:U1":           {SlackID: "U1"},
		"slack:U1 (ann (b))": {SlackID: "U1", Name: "ann (b)"},
		"slack:":             {Name: "slack:"},
		"slack:U1 ann":       {Name: "slack:U1 ann"},
		"slack:U1 (ann":      {Name: "slack:U1 (ann"},
	} {
		if got := ParseActor(text); got != want || got.String() != text {
			t.Errorf("%q reads as %#v", text, got)
		}
	}
	if !ParseActor("slack:U1 (ann)").Is(ParseActor("slack:U1 (anna)")) || ParseActor("slack:U1 (ann)").Is(ParseActor("ann")) {
		t.Error("a Slack user is known by the id alone")
	}
}
