package secret_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"go.yaml.in/yaml/v3"

	"github.com/handoff-pipeline/handoff/internal/secret"
)

func TestNothingShowsIt(t *testing.T) {
	const text = "hunter2"
	v := secret.New(text)
	holder := struct {
		Exported   secret.Value
		unexported secret.Value
		Pointer    *secret.Value
		Map        map[string]secret.Value
	}{v, v, &v, map[string]secret.Value{"key": v}}

	var out bytes.Buffer
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d", "%x"} {
		fmt.Fprintf(&out, verb+verb+verb, v, holder, &holder)
	}
	if err := json.NewEncoder(&out).Encode(holder); err != nil {
		t.Fatal(err)
	}
	if err := yaml.NewEncoder(&out).Encode(holder); err != nil {
		t.Fatal(err)
	}
	logger := zerolog.New(&out)
	logger.Info().Any("holder", holder).Stringer("value", v).Send()
	slog.New(slog.NewTextHandler(&out, nil)).Info("", "holder", holder, "value", v)

	if s := out.String(); strings.Contains(s, text) || strings.Contains(s, fmt.Sprintf("%x", text)) || !strings.Contains(s, secret.Hidden) {
		t.Errorf("got %s", s)
	}
	if v.Reveal() != text || v != secret.New(text) || v == secret.New("other") || !secret.New("").IsZero() {
		t.Error("a value does not behave like its text")
	}
}
