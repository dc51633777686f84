package state

import "strings"

// Actor is who did something. The zero Actor is the service itself.
type Actor struct {
	// Name is a token's or a person's, a mail address, or a Slack user's handle.
	Name string
	// SlackID is set for a Slack user, whom it identifies: their Name may change.
	SlackID string
}

const slackPrefix = "slack:"

// ParseActor is the reverse of [Actor.String].
func ParseActor(text string) Actor {
	user, fromSlack := strings.CutPrefix(text, slackPrefix)
	id, name, _ := strings.Cut(user, " (")
	slack := Actor{Name: strings.TrimSuffix(name, ")"), SlackID: id}
	if fromSlack && !strings.Contains(id, " ") && slack.String() == text {
		return slack
	}
	return Actor{Name: text}
}

// String is the actor as the log and the API write it: a name, or for a Slack
// user "slack:U0123ABCD (ann)".
func (a Actor) String() string {
	switch {
	case a.SlackID == "":
		return a.Name
	case a.Name == "" || a.Name == a.SlackID:
		return slackPrefix + a.SlackID
	}
	return slackPrefix + a.SlackID + " (" + a.Name + ")"
}

// IsZero reports whether the actor is nobody.
func (a Actor) IsZero() bool { return a == Actor{} }

// Is reports whether two actors are the same.
func (a Actor) Is(other Actor) bool {
	return a.SlackID == other.SlackID && (a.SlackID != "" || a.Name == other.Name || a.sameAddress(other))
}

func (a Actor) sameAddress(other Actor) bool {
	return strings.Contains(a.Name, "@") && strings.EqualFold(a.Name, other.Name)
}

// MarshalText implements [encoding.TextMarshaler].
func (a Actor) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (a *Actor) UnmarshalText(text []byte) error {
	*a = ParseActor(string(text))
	return nil
}
