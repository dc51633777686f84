package deploy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.yaml.in/yaml/v3"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/client"
	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
	"github.com/handoff-pipeline/handoff/internal/testing/brokertest"
	"github.com/handoff-pipeline/handoff/internal/testing/mailtest"
)

type container struct {
	Command, Volumes, Ports []string
	Environment             environment
}

// stack is a compose file at work, with loopback for its network.
type stack struct {
	dir        string
	containers map[string]container
	mail       *mailtest.Server
	// network turns the addresses between containers into those on loopback.
	network  []string
	servers  []*server.Server
	replicas []*process
}

var variable = regexp.MustCompile(`\$\{\w+:-([^}]*)\}`)

// load reads a compose file as it is with no variable set.
func load(t *testing.T, path string) *stack {
	var file struct{ Services map[string]container }
	if err := yaml.Unmarshal(variable.ReplaceAll(must(os.ReadFile(path)), []byte("${1}")), &file); err != nil {
		t.Fatal(err)
	}
	s := &stack{dir: filepath.Dir(path), containers: file.Services, mail: must(mailtest.New(mailtest.Options{}))}
	t.Cleanup(s.mail.Close)
	for name, c := range s.containers {
		for _, port := range c.Ports {
			if !strings.HasPrefix(port, "127.0.0.1:") {
				t.Errorf("%s publishes %s beyond loopback", name, port)
			}
		}
	}
	return s
}

func (s *stack) named(prefix string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.containers)), func(name string) bool { return !strings.HasPrefix(name, prefix) })
}

// mounted returns the file that a container has at a path.
func (s *stack) mounted(c container, path string) string {
	for _, volume := range c.Volumes {
		parts := strings.Split(volume, ":")
		if rest, ok := strings.CutPrefix(path, parts[1]); ok {
			return filepath.Join(s.dir, parts[0], rest)
		}
	}
	return path
}

func (s *stack) environment(c container) environment {
	e := environment{}
	for name, value := range c.Environment {
		e[name] = strings.NewReplacer(s.network...).Replace(value)
	}
	e["SMTP_HOST"], e["SMTP_PORT"] = s.mail.Host, strconv.Itoa(s.mail.Port)
	return e
}

// startNATS starts empty servers, and does not wait for their election.
func (s *stack) startNATS(t *testing.T) {
	s.network, s.servers = nil, nil
	routes := map[string]net.Listener{} // Held until their server starts, so that nobody else takes the port.
	for _, name := range s.named("nats") {
		routes[name] = must(net.Listen("tcp", "127.0.0.1:0"))
		s.network = append(s.network, name+":6222", routes[name].Addr().String())
	}
	for _, name := range s.named("nats") {
		c := s.containers[name]
		conf := s.mounted(c, c.Command[1])
		for name, value := range s.environment(c) {
			t.Setenv(name, value)
		}
		if opts := must(server.ProcessConfigFile(conf)); opts.Port != 4222 || opts.HTTPPort != 8222 || opts.JetStreamKey == "" {
			t.Errorf("%s would listen on %d and %d, with the key %q", name, opts.Port, opts.HTTPPort, opts.JetStreamKey)
		}
		t.Setenv("NATS_LISTEN", `"127.0.0.1:-1"`)
		t.Setenv("NATS_MONITOR", `"127.0.0.1:-1"`)
		t.Setenv("NATS_CLUSTER_LISTEN", routes[name].Addr().String())
		t.Setenv("NATS_STORE", t.TempDir())
		routes[name].Close()
		started := brokertest.StartFile(t, conf)
		s.servers = append(s.servers, started)
		s.network = append(s.network, name+":4222", started.Addr().String(), name+":8222", started.MonitorAddr().String())
	}
}

// imageCommand returns the arguments of the Dockerfile's last CMD.
func imageCommand(t *testing.T) (args []string) {
	text := string(must(os.ReadFile("../Dockerfile")))
	if err := yaml.Unmarshal([]byte(text[strings.LastIndex(text, "CMD")+len("CMD"):]), &args); err != nil {
		t.Fatal(err)
	}
	return args
}

// startReplicas starts them all at once, each on its folder under volumes.
func (s *stack) startReplicas(t *testing.T, volumes string) {
	s.replicas = nil
	for _, name := range s.named("handoff") {
		c, args := s.containers[name], imageCommand(t)
		config := slices.Index(args, "--config") + 1
		args[config], args[slices.Index(args, "--data")+1] = s.mounted(c, args[config]), filepath.Join(volumes, name)
		s.replicas = append(s.replicas, s.environment(c).serve(t, args...))
	}
	for _, p := range s.replicas {
		p.ready(t)
	}
}

const (
	adminToken = "admin-token-for-development"
	agentToken = "agent-token-for-development"
)

func TestCompose(t *testing.T) {
	for _, path := range []string{"../docker-compose.yml", "docker-compose.cluster.yml"} {
		t.Run(filepath.Base(path), func(t *testing.T) {
			s, volumes := load(t, path), t.TempDir()
			s.startNATS(t)
			s.startReplicas(t, volumes)
			admin := s.replicas[len(s.replicas)-1].as(adminToken)
			admin.run(t, "healthcheck")
			s.carryACard(t, admin)
			s.tryWhatIsForbidden(t)

			first := s.named("handoff")[0]
			service := s.environment(s.containers[first])
			installation := []string{"--config", "handoff.yaml", "--data", filepath.Join(volumes, first)}
			if report := service.run(t, append(installation, "doctor")...); strings.Contains(report, "warning") {
				t.Errorf("doctor says:\n%s", report)
			}

			// What is exported and saved here must hold on new servers.
			bundle, saved := filepath.Join(t.TempDir(), "bundle"), filepath.Join(t.TempDir(), "backup.zip")
			admin.run(t, "audit", "export", "--out", bundle)
			before := admin.run(t, "replay", "--json")
			admin.run(t, "backup", saved)
			s.stop(t)

			s.startNATS(t)
			restorer := s.environment(s.containers[first])
			restorer["NATS_USER"], restorer["NATS_PASSWORD"] = "restore", "restore-password-for-development"
			restorer.run(t, append(installation, "restore", saved)...)
			s.startReplicas(t, volumes)
			admin = s.replicas[0].as(adminToken)
			if after := admin.run(t, "replay", "--json"); !strings.HasPrefix(after, before) {
				t.Errorf("the replay was\n%s\nand is\n%s", before, after)
			}
			admin.run(t, "audit", "verify", "--checkpoint", bundle)
			s.stop(t)
		})
	}
}

// carryACard takes a card from an agent on NATS to a mail, the answer back, and erases it.
func (s *stack) carryACard(t *testing.T, admin environment) {
	ctx, cancel := context.WithTimeout(t.Context(), apptest.Patience)
	defer cancel()
	agent := must(client.New(client.Config{Server: fmt.Sprintf("nats://my-agent:%s@%s", agentToken, s.servers[0].Addr()), Agent: "my-agent"}))
	defer agent.Close()
	ticket := must(agent.Send(ctx, apptest.Card("composed")))
	if err := s.mail.Wait(ctx, func() bool { return len(s.mail.Showing("composed")) > 0 }); err != nil {
		t.Fatal("no mail came")
	}
	id := regexp.MustCompile(`"id":"(\w+)"`).FindStringSubmatch(admin.run(t, "list", "--json"))[1]
	admin.run(t, "resolve", id, "--decision", "continue", "--revision", "1")
	if answer := must(agent.Wait(ctx, ticket)); answer.Decision != card.DecisionContinue {
		t.Errorf("the answer is %+v", answer)
	}
	admin.run(t, "audit", "erase", id, "--reason", "a test", "--yes")
	s.replicas[0].as(agentToken).run(t, "send", cardFile(t, "over-http"))
}

func (s *stack) tryWhatIsForbidden(t *testing.T) {
	url := s.servers[0].ClientURL()
	if _, err := nats.Connect(url); err == nil {
		t.Error("NATS lets anyone in")
	}
	destructive := []string{"$JS.API.STREAM.PURGE.HANDOFF_LOG", "$JS.API.STREAM.UPDATE.HANDOFF_LOG", "handoff.events.another"}
	for user, c := range map[string]struct {
		password string
		subjects []string
	}{
		"handoff":  {"service-password-for-development", []string{"$JS.API.STREAM.DELETE.HANDOFF_LOG", "$JS.API.STREAM.DELETE.HANDOFF_INTAKE", "$JS.API.STREAM.RESTORE.HANDOFF_LOG", "$JS.API.STREAM.CREATE.OTHER"}},
		"restore":  {"restore-password-for-development", []string{"handoff.log.x", "$JS.API.STREAM.MSG.GET.HANDOFF_INTAKE"}},
		"my-agent": {agentToken, []string{"handoff.log.x", "handoff.answers.another", "$JS.API.INFO", "$KV.HANDOFF_STATE.secret"}},
	} {
		conn := brokertest.Connect(t, url, nats.UserInfo(user, c.password)).Conn()
		for _, subject := range append(c.subjects, destructive...) {
			if !brokertest.Forbidden(t, conn, subject) {
				t.Errorf("%s may publish on %s", user, subject)
			}
		}
	}
	agent := brokertest.Connect(t, url, nats.UserInfo("my-agent", agentToken))
	event := apptest.JSON(t, apptest.Card("astray"))
	if err := agent.Conn().PublishRequest("handoff.events.my-agent", "handoff.log.astray", event); err != nil {
		t.Fatal(err)
	}
	must(agent.Publish(t.Context(), "handoff.events.my-agent", event))
	log := must(brokertest.Connect(t, url, nats.UserInfo("handoff", "service-password-for-development")).Stream(t.Context(), "HANDOFF_LOG"))
	if _, err := log.GetLastMsgForSubject(t.Context(), "handoff.log.astray"); !errors.Is(err, jetstream.ErrMsgNotFound) {
		t.Errorf("an agent's reply subject reached the log (%v)", err)
	}
}

// stop also makes sure that the service was never refused anything.
func (s *stack) stop(t *testing.T) {
	for _, p := range s.replicas {
		p.signal(t, syscall.SIGTERM)
		if err := p.Wait(); err != nil || strings.Contains(p.log.String(), "Permissions Violation") {
			t.Errorf("a replica ended with %v, and said:\n%s", err, p.log.String())
		}
	}
	for _, running := range s.servers {
		running.Shutdown()
	}
}
