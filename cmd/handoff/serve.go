package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/handoff-pipeline/handoff/internal/app"
	"github.com/handoff-pipeline/handoff/internal/config"
)

const (
	defaultListen     = "127.0.0.1:8080"
	defaultNATSListen = "127.0.0.1:4222"
)

// installation is what names one: its configuration, folder, secret and server.
type installation struct{ configPath, data, secretFile, natsURL string }

func (in *installation) flags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&in.configPath, "config", "", "the configuration file; with none, cards are printed to the console")
	cmd.Flags().StringVar(&in.data, "data", "handoff-data", "the data folder")
	cmd.Flags().StringVar(&in.secretFile, "secret-file", "", "a file with the installation's secret (else HANDOFF_SECRET, else the data folder's own)")
	cmd.Flags().StringVar(&in.natsURL, "nats-url", "", "use this NATS server instead of the embedded one")
}

// secret returns nothing if the data folder's own is to be used.
func (in *installation) secret() ([]byte, error) {
	if in.secretFile == "" {
		return []byte(os.Getenv("HANDOFF_SECRET")), nil
	}
	secret, err := os.ReadFile(in.secretFile)
	if err == nil && len(secret) == 0 {
		err = fmt.Errorf("%s is empty", in.secretFile)
	}
	return secret, err
}

func (in *installation) load() (*config.Config, []byte, error) {
	secret, err := in.secret()
	if err != nil {
		return nil, nil, fmt.Errorf("read the secret: %w", err)
	}
	c, err := config.Load(in.configPath, config.Options{Secrets: []string{strings.TrimSpace(string(secret))}})
	if err != nil {
		return nil, nil, err
	}
	c.NATS.URL = cmp.Or(in.natsURL, c.NATS.URL)
	return c, secret, nil
}

func serveCommand() *cobra.Command {
	var (
		in    installation
		opts  app.Options
		level string
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the service",
		Long: `Run the pipeline, the API and the inbox, with an embedded NATS unless told of another.
SIGTERM finishes the work in hand and stops. SIGHUP reloads the configuration.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			threshold, err := zerolog.ParseLevel(level)
			if err != nil {
				return usageError("--log-level must be debug, info, warn or error")
			}
			if opts.Config, opts.Secret, err = in.load(); err != nil {
				return err
			}
			if opts.NATSListen == "" && opts.Config.NATS.URL == "" { // As an unset variable leaves it, which would shut agents out.
				return fmt.Errorf("--nats-listen is empty; give an address to listen on, such as %s", defaultNATSListen)
			}
			opts.Data, opts.Console, opts.Logger = in.data, cmd.OutOrStdout(), newLogger(cmd.ErrOrStderr()).Level(threshold)
			return serve(cmd.Context(), &in, opts)
		},
	}
	in.flags(cmd)
	cmd.Flags().StringVar(&opts.Listen, "listen", defaultListen, "the address for HTTP")
	cmd.Flags().StringVar(&opts.NATSListen, "nats-listen", defaultNATSListen, "the address of the embedded NATS")
	cmd.Flags().StringVar(&level, "log-level", "info", "debug, info, warn or error")
	return cmd
}

func serve(ctx context.Context, in *installation, opts app.Options) error {
	reload := make(chan os.Signal, 1)
	signal.Notify(reload, syscall.SIGHUP)
	defer signal.Stop(reload)

	service, err := app.Start(ctx, opts)
	if err != nil {
		return err
	}
	ready := opts.Logger.Info().Str("http", service.URL).Str("data", opts.Data).Str("config_version", opts.Config.Version)
	if service.NATSURL != "" {
		ready.Str("nats", service.NATSURL)
	}
	ready.Msg("ready")
	for {
		select {
		case <-ctx.Done():
			opts.Logger.Info().Msg("stopping")
			return service.Close()
		case <-reload:
			service.ReloadFrom(ctx, func() (*config.Config, error) {
				c, _, err := in.load()
				return c, err
			})
		}
	}
}

// newLogger writes lines for people on a terminal, and JSON anywhere else.
func newLogger(out io.Writer) zerolog.Logger {
	if isTerminal(out) {
		out = zerolog.ConsoleWriter{Out: out, TimeFormat: time.TimeOnly}
	}
	return zerolog.New(zerolog.SyncWriter(out)).With().Timestamp().Logger()
}

func isTerminal(out io.Writer) bool {
	f, ok := out.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
