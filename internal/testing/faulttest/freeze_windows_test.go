package faulttest

import (
	"fmt"
	"os"
	"syscall"
)

func freeze(p *os.Process) error { return ntdll("NtSuspendProcess", p) }

func thaw(p *os.Process) error { return ntdll("NtResumeProcess", p) }

func ntdll(function string, p *os.Process) error {
	var status uintptr
	err := p.WithHandle(func(handle uintptr) {
		status, _, _ = syscall.NewLazyDLL("ntdll.dll").NewProc(function).Call(handle)
	})
	if err == nil && status != 0 {
		err = fmt.Errorf("%s: status %#x", function, status)
	}
	return err
}
