package faulttest

import (
	"net/http"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// A limit on the size of files fails writes as a full disk does, and needs no root.
func TestWritingResumesAfterAFullDisk(t *testing.T) {
	s := newChannelView(t)
	service, agents := singleService(t, s)
	service.start()
	service.awaitReady()
	s.await(t, agents.send(), agents.send())

	cmd, _ := service.running()
	var usual unix.Rlimit
	if err := unix.Prlimit(cmd.Process.Pid, unix.RLIMIT_FSIZE, nil, &usual); err != nil {
		t.Fatal(err)
	}
	limitFiles := func(size uint64) {
		if err := unix.Prlimit(cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: usual.Max}, nil); err != nil {
			t.Fatal(err)
		}
	}
	limitFiles(2000)
	marks := []string{agents.send(), agents.send()}
	until(t, "/readyz names the cause", func() bool {
		status, cause := call(t.Context(), http.MethodGet, service.addresses().HTTP+"/readyz", nil)
		return status == http.StatusServiceUnavailable && strings.Contains(string(cause), "file too large")
	})

	limitFiles(usual.Cur)
	s.await(t, marks...)
	until(t, "the service is ready", func() bool {
		status, _ := call(t.Context(), http.MethodGet, service.addresses().HTTP+"/readyz", nil)
		return status == http.StatusOK
	})
	accepted := agents.finish()
	result := reconcile(accepted, awaitLog(t, service.addresses().HTTP, len(accepted)), s)
	result.report(t)
	if len(result.duplicates) > 0 {
		t.Error("a card was posted twice")
	}
	service.checkOutput()
}
