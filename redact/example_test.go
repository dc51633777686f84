package redact_test

import (
	"fmt"
	"log"

	"github.com/handoff-pipeline/handoff/redact"
)

func Example() {
	masked, found := redact.Default().Text("HTTP 401 for ann@example.com with password hunter2, request 7f3a91c2")
	fmt.Println(masked)
	fmt.Println(found)
	// Output:
	// HTTP 401 for [masked:email] with password [masked:password], request 7f3a91c2
	// [{email 1} {password 1}]
}

func ExampleNew() {
	r, err := redact.New(redact.Config{
		Patterns: []redact.Pattern{{Kind: "badge", Regexp: `badge (\d+)`}},
		Keep:     []string{"email"},
	})
	if err != nil {
		log.Fatal(err)
	}
	masked, _ := r.JSON([]byte(`{"note":"badge 7731 of ann@example.com","pin":4821}`))
	fmt.Println(string(masked))
	// Output: {"note":"badge [masked:badge] of ann@example.com","pin":"[masked:password]"}
}
