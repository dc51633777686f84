package faulttest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
)

const (
	size = 3
	// nodeVariable makes the test binary a NATS server, and holds its [nodeConfig].
	nodeVariable = "FAULTTEST_NODE"
)

type nodeConfig struct {
	Name, Store, Routes, Advertise string
}

// runNode serves until its standard input ends.
func runNode(text string) error {
	var c nodeConfig
	if err := json.Unmarshal([]byte(text), &c); err != nil {
		return err
	}
	s, err := server.NewServer(&server.Options{
		ServerName: c.Name, Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true,
		JetStream: true, StoreDir: c.Store, SyncAlways: true, Routes: server.RoutesFromStr(c.Routes),
		Cluster: server.ClusterOpts{Name: "faulttest", Host: "127.0.0.1", Port: server.RANDOM_PORT, Advertise: c.Advertise, NoAdvertise: true, PoolSize: -1},
	})
	if err != nil {
		return err
	}
	s.ConfigureLogger()
	if s.Start(); !s.ReadyForConnections(apptest.Patience) {
		return errors.New("the node did not become ready")
	}
	if err := json.NewEncoder(os.Stderr).Encode(addresses{Message: "ready", NATS: s.Addr().String(), Route: s.ClusterAddr().String()}); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, os.Stdin)
	return errors.Join(errors.New("the test has ended"), err)
}

// nodes are a JetStream cluster, each of whose routes runs through a proxy.
type nodes struct {
	t         *testing.T
	processes [size]*process
	// routes lead from each node to the next, which in a ring of three joins them all.
	routes [size]*proxy
}

func startNodes(t *testing.T) *nodes {
	n := &nodes{t: t}
	// Nodes tell each other of an address that leads nowhere, so none finds a way round a cut.
	nowhere, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { nowhere.Close() })
	made := make(chan struct{})
	for from := range size {
		n.routes[from] = newProxy(t, func() string {
			<-made
			return n.processes[(from+1)%size].addresses().Route
		})
		config := apptest.JSON(t, nodeConfig{strconv.Itoa(from), t.TempDir(), "nats://" + n.routes[from].address(), nowhere.Addr().String()})
		n.processes[from] = newProcess(t, fmt.Sprint("node ", from), func() *exec.Cmd {
			cmd := exec.Command(os.Args[0])
			cmd.Env = append(os.Environ(), nodeVariable+"="+string(config))
			return cmd
		})
	}
	close(made)
	for _, p := range n.processes {
		p.start()
	}
	n.ask("the cluster places a stream on every node", func(ctx context.Context, js jetstream.JetStream) error {
		_, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "PROBE", Replicas: size})
		return err
	})
	return n
}

// clientProxies returns a new proxy to each node's clients' port, and their URLs.
func (n *nodes) clientProxies() (clientProxies [size]*proxy, urls string) {
	var list []string
	for i := range clientProxies {
		clientProxies[i] = newProxy(n.t, func() string { return n.processes[i].addresses().NATS })
		list = append(list, "nats://"+clientProxies[i].address())
	}
	return clientProxies, strings.Join(list, ",")
}

// ask puts a question to one node after another, until one has the answer.
func (n *nodes) ask(what string, question func(context.Context, jetstream.JetStream) error) {
	n.t.Helper()
	answers := func(node *process) bool {
		address := node.addresses().NATS
		if address == "" {
			return false
		}
		conn, err := nats.Connect(address, nats.NoReconnect())
		if err != nil {
			return false
		}
		defer conn.Close()
		ctx, cancel := context.WithTimeout(n.t.Context(), requestTimeout)
		defer cancel()
		js, err := jetstream.New(conn)
		return err == nil && question(ctx, js) == nil
	}
	for try, began := 0, time.Now(); !answers(n.processes[try%size]); try++ {
		if time.Since(began) > waitTimeout {
			n.t.Fatalf("gave up waiting until %s", what)
		}
		<-time.After(retryEvery)
	}
}

// leader waits until every node has the whole log, and returns the one that leads it.
func (n *nodes) leader() (leader int) {
	n.t.Helper()
	n.ask("every node has the log", func(ctx context.Context, js jetstream.JetStream) error {
		stream, err := js.Stream(ctx, "HANDOFF_LOG")
		if err != nil {
			return err
		}
		cluster := stream.CachedInfo().Cluster
		for _, peer := range cluster.Replicas {
			if !peer.Current {
				return errors.New("a node lags")
			}
		}
		leader, err = strconv.Atoi(cluster.Leader)
		return err
	})
	return leader
}

// eachRoute visits the proxies between one node and the others.
func (n *nodes) eachRoute(node int, visit func(*proxy)) {
	visit(n.routes[node])
	visit(n.routes[(node+size-1)%size])
}
