package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/client"
	"github.com/handoff-pipeline/handoff/internal/web"
	"github.com/handoff-pipeline/handoff/redact"
)

// remote is how a command reaches the service.
type remote struct {
	server, token          string
	natsURL, agent, prefix string
	source                 string
	// redactor masks what an agent sends. Nil is the default one.
	redactor *redact.Redactor
}

func (r *remote) flags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&r.server, "server", "", "the service's URL (HANDOFF_SERVER, else http://"+defaultListen+")")
	cmd.Flags().StringVar(&r.token, "token", "", "a token, if the service has them (HANDOFF_TOKEN)")
}

// natsFlags lets a command speak to JetStream in place of HTTP.
func (r *remote) natsFlags(cmd *cobra.Command) {
	r.flags(cmd)
	cmd.Flags().StringVar(&r.natsURL, "nats-url", "", "publish to this NATS server instead of using HTTP")
	cmd.Flags().StringVar(&r.agent, "agent", "anonymous", "the agent's name in NATS subjects")
	cmd.Flags().StringVar(&r.prefix, "prefix", "handoff", "the installation's prefix in NATS subjects")
}

func (r *remote) agentFlags(cmd *cobra.Command) {
	r.natsFlags(cmd)
	cmd.Flags().StringVar(&r.source, "source", "", "the CloudEvents source of the cards")
}

func (r *remote) url() string {
	server := cmp.Or(r.server, os.Getenv("HANDOFF_SERVER"), defaultListen)
	if !strings.Contains(server, "://") {
		server = "http://" + server
	}
	return strings.TrimRight(server, "/")
}

func (r *remote) bearer() string { return cmp.Or(r.token, os.Getenv("HANDOFF_TOKEN")) }

func (r *remote) client() (*client.Client, error) {
	server := r.url()
	if r.natsURL != "" {
		server = r.natsURL
		if !strings.Contains(server, "://") {
			server = "nats://" + server
		}
	}
	return client.New(client.Config{Server: server, Token: r.bearer(), Agent: r.agent, Source: r.source, Prefix: r.prefix, Redactor: r.redactor})
}

// do makes a request and returns the reply, whatever its status.
func (r *remote) do(ctx context.Context, method, path string, header http.Header, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, r.url()+path, bytes.NewReader(body))
	if err != nil {
		return nil, usageError("--server is not a URL")
	}
	if header != nil {
		request.Header = header
	}
	if token := r.bearer(); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	reply, err := http.DefaultClient.Do(request)
	if cause, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return nil, fmt.Errorf("the certificate of %s is not trusted (%w)", request.URL.Host, cause.Err)
	}
	if cause, ok := errors.AsType[*url.Error](err); ok && ctx.Err() == nil {
		return nil, fmt.Errorf("cannot reach the service at %s; is `handoff serve` running? (%w)", request.URL.Host, cause.Err)
	}
	return reply, err
}

// open makes a request that has to succeed, and returns the reply's body.
func (r *remote) open(ctx context.Context, method, path string, body []byte) (io.ReadCloser, error) {
	reply, err := r.do(ctx, method, path, http.Header{"Content-Type": {"application/json"}}, body)
	if err != nil {
		return nil, err
	}
	if reply.StatusCode < http.StatusMultipleChoices {
		return reply.Body, nil
	}
	defer func() { _ = reply.Body.Close() }()
	text, _ := io.ReadAll(io.LimitReader(reply.Body, 1<<20)) // The status alone will do.
	return nil, refusal(reply, text)
}

func refusal(reply *http.Response, body []byte) error {
	var f web.Failure
	if json.Unmarshal(body, &f) != nil || len(f.Errors) == 0 {
		return fmt.Errorf("%s answered %s; is that the service?", reply.Request.URL.Host, reply.Status)
	}
	if reply.StatusCode == http.StatusUnauthorized {
		return errors.New("the service wants a valid token; give one with --token or in HANDOFF_TOKEN")
	}
	errs := []error{&f} // Its text is the first message.
	for _, p := range f.Errors[1:] {
		errs = append(errs, errors.New(p.Message))
	}
	return errors.Join(errs...)
}

func get[Reply any](ctx context.Context, r *remote, path string) (Reply, error) {
	return decode[Reply](r.open(ctx, http.MethodGet, path, nil))
}

func post[Reply, Request any](ctx context.Context, r *remote, path string, request Request) (reply Reply, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	return decode[Reply](r.open(ctx, http.MethodPost, path, body))
}

func decode[Reply any](body io.ReadCloser, err error) (reply Reply, _ error) {
	if err != nil {
		return reply, err
	}
	defer func() { _ = body.Close() }()
	if err := json.NewDecoder(body).Decode(&reply); err != nil {
		return reply, fmt.Errorf("read the service's reply: %w", err)
	}
	return reply, nil
}

func cardPath(id string) string { return "/v1/handoffs/" + url.PathEscape(id) }
