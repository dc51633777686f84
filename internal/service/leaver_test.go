package service_test

import (
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/handoff-pipeline/handoff/internal/testing/apptest"
)

func TestARequestThatWasWaitingEndsWithItsToken(t *testing.T) {
	apptest.InVirtualTime(t, company+routes, func(t *testing.T, s *apptest.Service) {
		g := rig{s, t}
		path := g.send("billing", refund("a", 1, ""))
		var requests sync.WaitGroup
		for who, waiting := range map[string]string{"dave": path + "?wait=1m", "billing": "/v1/answers?wait=1m", "vera": "/v1/log?follow=true"} {
			requests.Go(func() {
				status, text, err := g.Try(who+"-token", http.MethodGet, waiting, nil)
				if strings.Contains(string(text), "Said afterwards") || err == nil && status != http.StatusUnauthorized {
					t.Errorf("%s got status %d and %s", who, status, text)
				}
			})
		}
		synctest.Wait()
		g.Configure(regexp.MustCompile(`.*name: (dave|vera|billing),.*\n`).ReplaceAllString(company, "") + routes)
		g.approve("200", "alice", path, `,"note":"Said afterwards"`)
		requests.Wait()
	})
}
