package broker

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/handoff-pipeline/handoff/internal/state"
	"github.com/handoff-pipeline/handoff/internal/testing/brokertest"
)

const timeout = time.Minute

func twoAgents() Agents {
	return Agents{Names: map[string]string{"token-of-ann": "ann", "token-of-bob": "bob"}}
}

func embed(t *testing.T, e Embedded) (*Server, *Broker) {
	t.Helper()
	if e.Names, e.Listen = (Config{}).Names(), "127.0.0.1:0"; e.Store == "" {
		e.Store = t.TempDir()
	}
	s := must(Start(e))
	t.Cleanup(s.Close)
	conn := must(s.Connect())
	t.Cleanup(conn.Close)
	b := must(Open(t.Context(), conn, Config{}, fingerprint))
	must(conn.Subscribe(b.Answers(">"), func(m *nats.Msg) { _ = m.Respond([]byte("for " + m.Subject)) }))
	must(conn.RTT())
	return s, b
}

func TestAnAgentReachesOnlyItsOwnSubjects(t *testing.T) {
	t.Parallel()
	for name, agents := range map[string]Agents{"with tokens": twoAgents(), "without": {Anyone: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, b := embed(t, Embedded{Agents: agents})
			ann := brokertest.Connect(t, s.URL(), nats.Token("token-of-ann"))
			if ack, err := ann.Publish(t.Context(), b.Events("ann"), []byte("event")); err != nil || ack.Stream != b.Intake() {
				t.Fatalf("publish: %v, %v", ack, err)
			}
			if reply := must(ann.Conn().Request(b.Answers("ann"), nil, timeout)); string(reply.Data) != "for handoff.answers.ann" {
				t.Errorf("the reply is %q", reply.Data)
			}
			closed := []string{b.Records("x"), "$KV." + b.State() + ".secret", "$JS.API.INFO", "$JS.API.STREAM.DELETE." + b.Log()}
			for _, subject := range closed {
				if !brokertest.Forbidden(t, ann.Conn(), subject) {
					t.Errorf("an agent may publish on %s", subject)
				}
				// The server would publish the ack there on the agent's behalf.
				if err := ann.Conn().PublishRequest(b.Events("ann"), subject, []byte("event")); err != nil {
					t.Fatal(err)
				}
			}
			if got := brokertest.Forbidden(t, ann.Conn(), b.Events("bob")); got == agents.Anyone {
				t.Errorf("publishing under another's name: forbidden is %t", got)
			}
			must(ann.Publish(t.Context(), b.Events("ann"), []byte("its ack follows the others")))
			if log := must(b.StreamState(t.Context(), b.Log())); log.Msgs != 0 {
				t.Errorf("the log holds %d messages", log.Msgs)
			}
			if got := must(b.stateValue(t.Context(), secretKey)); got != fingerprint {
				t.Errorf("the state holds %q", got)
			}
		})
	}
}

func TestAnAgentOverhearsNobody(t *testing.T) {
	t.Parallel()
	s, b := embed(t, Embedded{Agents: twoAgents()})
	ann, bob := brokertest.Connect(t, s.URL(), nats.Token("token-of-ann")), brokertest.Connect(t, s.URL(), nats.UserInfo("bob", "token-of-bob"))
	everything := must(bob.Conn().SubscribeSync(">"))
	must(bob.Conn().RTT())

	must(ann.Publish(t.Context(), b.Events("ann"), []byte("event")))
	must(ann.Conn().Request(b.Answers("ann"), nil, timeout))
	must(b.JetStream.Publish(t.Context(), b.Records("x"), []byte("record")))
	must(bob.Conn().Request(b.Answers("bob"), nil, timeout))
	if first := must(everything.NextMsg(timeout)); string(first.Data) != "for handoff.answers.bob" {
		t.Errorf("before its own reply, an agent heard %q on %s", first.Data, first.Subject)
	}
}

func TestTokensAreCheckedAndRevoked(t *testing.T) {
	t.Parallel()
	s, b := embed(t, Embedded{Agents: twoAgents()})
	refused := func(login nats.Option) {
		t.Helper()
		if _, err := nats.Connect(s.URL(), login); !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("got %v, want a refusal", err)
		}
	}
	refused(nats.Name("no token"))
	refused(nats.Token("wrong"))
	refused(nats.UserInfo("bob", "token-of-ann"))
	refused(nats.UserInfo(serviceAccount, ""))

	gone := make(chan struct{})
	brokertest.Connect(t, s.URL(), nats.Token("token-of-ann"), nats.NoReconnect(), nats.ClosedHandler(func(*nats.Conn) { close(gone) }))
	bob := brokertest.Connect(t, s.URL(), nats.Token("token-of-bob"), nats.NoReconnect())
	if err := s.Admit(Agents{Names: map[string]string{"token-of-bob": "bob", "token-of-cy": "cy"}}); err != nil {
		t.Fatal(err)
	}
	select {
	case <-gone:
	case <-time.After(timeout):
		t.Error("a revoked agent stays connected")
	}
	refused(nats.Token("token-of-ann"))
	for name, js := range map[string]jetstream.JetStream{"bob": bob, "cy": brokertest.Connect(t, s.URL(), nats.Token("token-of-cy"))} {
		if _, err := js.Publish(t.Context(), b.Events(name), nil); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestEmbeddedTLS(t *testing.T) {
	t.Parallel()
	cert, key := brokertest.Certificate(t, time.Now().Add(time.Hour))
	s, b := embed(t, Embedded{Agents: twoAgents(), TLS: &tls.Config{Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(cert, key))}}})
	ann := brokertest.Connect(t, s.URL(), nats.Token("token-of-ann"), nats.RootCAs(cert))
	must(ann.Publish(t.Context(), b.Events("ann"), nil))
	_, err := nats.Connect(strings.Replace(s.URL(), "tls://", "nats://", 1), nats.Token("token-of-ann"))
	wantError(t, err, "certificate")
}

func TestTheStoreIsEncryptedWithAKey(t *testing.T) {
	t.Parallel()
	for key, wantPlain := range map[string]bool{"": true, "a key for the store": false} {
		store, marker := t.TempDir(), []byte("an unmasked event")
		s, b := embed(t, Embedded{Store: store, Key: []byte(key)})
		must(b.JetStream.Publish(t.Context(), b.Events("ann"), marker))
		s.Close()
		plain := false
		err := filepath.WalkDir(store, func(path string, entry fs.DirEntry, err error) error {
			plain = plain || err == nil && !entry.IsDir() && bytes.Contains(must(os.ReadFile(path)), marker)
			return err
		})
		if err != nil || plain != wantPlain {
			t.Errorf("with the key %q, plain is %t (%v)", key, plain, err)
		}
	}
}

func TestAPortInUseLeavesTheStoreAlone(t *testing.T) {
	t.Parallel()
	taken := must(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	store := t.TempDir()
	_, err := Start(Embedded{Store: store, Listen: taken.Addr().String()})
	wantError(t, err, taken.Addr().String(), "--nats-listen")
	if entries := must(os.ReadDir(store)); len(entries) > 0 {
		t.Errorf("the store holds %v", entries)
	}
}

func TestAnIntakeOfAnEarlierReleaseIsLimitedAndLosesNothing(t *testing.T) {
	t.Parallel()
	s, b := embed(t, Embedded{MaxBytes: 1 << 20})
	released := b.intakeConfig()
	released.MaxBytes, released.Duplicates = -1, 2*time.Minute
	must(b.JetStream.UpdateStream(t.Context(), released))
	for range 5 {
		must(b.JetStream.Publish(t.Context(), b.Events("ann"), make([]byte, 100<<10)))
	}
	ctx, stop := context.WithTimeout(t.Context(), timeout)
	stopped := make(chan error)
	go func() { stopped <- s.Maintain(ctx, b) }()
	for must(b.stream(ctx, b.Intake())).CachedInfo().Config.MaxBytes < 0 {
		<-time.After(time.Millisecond)
	}
	stop()
	if err := <-stopped; err != nil {
		t.Fatal(err)
	}
	_, err := b.JetStream.Publish(t.Context(), b.Events("ann"), nil)
	wantError(t, err, "maximum bytes exceeded")
	if got := must(b.stream(t.Context(), b.Intake())).CachedInfo(); got.State.Msgs != 5 || got.Config.Duplicates != 100*time.Millisecond {
		t.Errorf("it holds %d events, and compares ids for %v", got.State.Msgs, got.Config.Duplicates)
	}
}

// A clean stop leaves the server's summary of the blocks, and a crash may not.
func TestOnlyTheDamagedRecordOfABlockIsLost(t *testing.T) {
	t.Parallel()
	const records, size = 5, 300 << 10 // Nothing but bodies is near their middles.
	for _, key := range []string{"", "a key for the store"} {
		for _, crashed := range []bool{false, true} {
			for _, damaged := range []uint64{1, 3, records} {
				e := Embedded{Store: t.TempDir(), Key: []byte(key), Sync: time.Hour}
				s, b := embed(t, e)
				for n := range records {
					must(b.JetStream.Publish(t.Context(), b.Records(fmt.Sprint("card", n+1)), fmt.Appendf(nil, `"card%d"%*s`, n+1, size, "")))
				}
				s.Close()
				blocks := filepath.Join(e.Store, "jetstream", serviceAccount, "streams", b.Log(), "msgs")
				block := must(os.ReadFile(filepath.Join(blocks, "1.blk")))
				block[damaged*size-size/2] ^= 4
				err := os.WriteFile(filepath.Join(blocks, "1.blk"), block, 0o600)
				if crashed {
					err = errors.Join(err, os.Remove(filepath.Join(blocks, "index.db")))
				}
				e.Names = b.Names
				if losses := must(e.CheckLog()); err != nil || len(losses) != 1 || losses[0].After != damaged-1 {
					t.Fatalf("found %v, %v", losses, err)
				}

				_, b = embed(t, e)
				for seq := uint64(1); seq <= records; seq++ {
					got := must(b.LogStream.GetMsg(t.Context(), seq))
					if got.Subject != b.Records(fmt.Sprint("card", seq)) || (string(got.Data) == state.LostMarker) != (seq == damaged) {
						t.Errorf("with record %d damaged, record %d has %d bytes on %s", damaged, seq, len(got.Data), got.Subject)
					}
				}
			}
		}
	}
}

func TestAnotherKeyLeavesTheStoreAlone(t *testing.T) {
	t.Parallel()
	e := Embedded{Store: t.TempDir(), Key: []byte("the key")}
	s, b := embed(t, e)
	must(b.JetStream.Publish(t.Context(), b.Records("card"), []byte("record")))
	s.Close()
	for _, key := range []string{"another", ""} {
		if _, err := Start(Embedded{Names: b.Names, Store: e.Store, Key: []byte(key)}); !errors.Is(err, ErrOtherKey) {
			t.Errorf("with the key %q: %v", key, err)
		}
	}
	_, b = embed(t, e)
	must(b.LogStream.GetMsg(t.Context(), 1))
}

func TestTheIntakeIsLimitedOnceALimitIsNear(t *testing.T) {
	for _, c := range []struct {
		room int64
		used uint64
		want int64
	}{
		{100 << 30, 0, -1}, {100 << 30, maxIntakeBytes / 2, maxIntakeBytes}, {3 << 20, 0, 1 << 20}, {0, 0, 1}, {-5, 1 << 20, 1},
	} {
		if got := intakeLimit(c.room, c.used); got != c.want {
			t.Errorf("with room for %d bytes and %d used: got %d, want %d", c.room, c.used, got, c.want)
		}
	}
}
