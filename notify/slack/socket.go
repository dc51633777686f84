package slack

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/gorilla/websocket"
	"github.com/rs/zerolog"
	slackgo "github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/handoff-pipeline/handoff/notify"
)

// connections is two because the library closes a connection before it dials the
// next, and Slack does not promise to repeat a click that falls in the gap.
const connections = 2

const openMethod = "apps.connections.open"

// RunSocket takes clicks over Socket Mode, reconnecting as often as it must. It
// returns nil once ctx has ended and the acts under way are stored, and an error if
// Slack refuses the app token, which trying again would not mend.
func (c *Client) RunSocket(ctx context.Context, desk Desk, log zerolog.Logger) error {
	if c.config.AppToken == "" {
		return &notify.Error{Class: notify.BadCredentials, Err: errors.New("slack: Socket Mode needs slack.app_token")}
	}
	r := receiver{client: c, desk: desk, log: log}
	group, running := errgroup.WithContext(ctx)
	for range connections {
		socket := socketmode.New(c.api, socketmode.OptionDialer(pacedDialer()), socketmode.OptionReadLimit(maxBody))
		group.Go(func() error { return r.listen(running, socket) })
		// RunContext returns only with an error.
		group.Go(func() error { return classify(openMethod, socket.RunContext(running)) })
	}
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

// pacedDialer slows down redialing, which the library does at full speed when
// Slack accepts a connection and then sends it away.
func pacedDialer() *websocket.Dialer {
	pace := rate.NewLimiter(rate.Every(3*time.Second), 5)
	return &websocket.Dialer{
		Proxy:            http.ProxyFromEnvironment,
		HandshakeTimeout: 15 * time.Second,
		WriteBufferSize:  32 << 10, // As in the library's own dialer: any ack fits one frame.
		NetDialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if err := pace.Wait(ctx); err != nil {
				return nil, err
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		},
	}
}

// listen handles the events of one connection and its successors.
func (r receiver) listen(ctx context.Context, socket *socketmode.Client) error {
	var acts errgroup.Group
	acts.SetLimit(senders)
	for {
		var event socketmode.Event
		select {
		case event = <-socket.Events:
		case <-ctx.Done():
			return acts.Wait()
		}
		request := event.Request
		switch data := event.Data.(type) {
		case *slackgo.ConnectionErrorEvent:
			failure := classify(openMethod, data.ErrorObj)
			if failure.Class == notify.BadCredentials {
				return errors.Join(failure, acts.Wait())
			}
			if ctx.Err() == nil {
				r.log.Warn().Err(failure).Dur("retry_in", data.Backoff).Msg("cannot connect to Slack over Socket Mode")
			}
		case *socketmode.ErrorBadMessage:
			// The library could not decode some part, most likely one that we do not need.
			if json.Unmarshal(data.Message, &request) != nil {
				continue
			}
		}
		switch {
		case event.Type == socketmode.EventTypeHello:
			r.log.Info().Msg("connected to Slack over Socket Mode")
		case request != nil && request.EnvelopeID != "":
			acts.Go(func() error {
				r.envelope(ctx, socket, request)
				return nil
			})
		}
	}
}

// envelope acks whatever Slack sent, once it has carried out any act in it.
func (r receiver) envelope(ctx context.Context, socket *socketmode.Client, request *socketmode.Request) {
	ack := func(body json.RawMessage) {
		response := socketmode.Response{EnvelopeID: request.EnvelopeID}
		if len(body) > 0 {
			response.Payload = body
		}
		if err := socket.SendCtx(ctx, response); err != nil && ctx.Err() == nil {
			r.log.Warn().Err(err).Msg("could not ack a Slack interaction")
		}
	}
	if request.Type != socketmode.RequestTypeInteractive {
		ack(nil)
	} else if err := r.receive(ctx, request.Payload, ack); err != nil {
		r.log.Warn().Err(err).Msg("ignored a Slack interaction")
		ack(nil)
	}
}
