package notify

import "time"

// Class tells the caller of a [Channel] what a failure means for the next attempt.
type Class string

// The classes of failure.
const (
	// Unavailable means that nothing was sent and a later attempt may work.
	Unavailable Class = "unavailable"
	// Doubtful means that the message may have been sent.
	Doubtful Class = "doubtful"
	// BadContent means that this message is refused, even in its minimal form.
	BadContent Class = "bad_content"
	// BadDestination means that the channel or mailbox takes nothing from us.
	BadDestination Class = "bad_destination"
	// BadCredentials means that the token or login is refused.
	BadCredentials Class = "bad_credentials"
	// Gone means that the message to edit or reply to no longer exists.
	Gone Class = "gone"
)

// Permanent reports whether trying again is futile until someone mends something.
func (c Class) Permanent() bool { return c != Unavailable && c != Doubtful }

// Error is a classified failure of a [Channel]. Its text holds no credentials.
type Error struct {
	Class Class
	// RetryAfter is how long the other side asked us to wait, if it did.
	RetryAfter time.Duration
	Err        error
}

func (e *Error) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }
