package audit

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/note"

	"github.com/handoff-pipeline/handoff/internal/keys"
)

const successionTitle = "handoff key succession"

// Succession returns the note by which the checkpoint key of an old secret vouches
// for that of the next. The next key signs it too, and so accepts the old one's
// checkpoints as earlier ones.
func Succession(old, next keys.Secret) (string, error) {
	from, errOld := newSigningKey(old)
	to, errNext := newSigningKey(next)
	if err := errors.Join(errOld, errNext); err != nil {
		return "", err
	}
	signed, err := note.Sign(&note.Note{Text: successionTitle + "\n" + from.text + "\n" + to.text + "\n"}, from, to)
	return string(signed), err
}

// inherit notes the keys that came before this one, given the successions that lead
// to it, oldest first.
func (k *publicKey) inherit(successions []string) error {
	next := k
	for _, signed := range slices.Backward(successions) {
		lines := strings.Split(signed, "\n")
		if len(lines) < 3 || lines[0] != successionTitle || lines[2] != next.text {
			return errors.New("the successions do not lead to the key")
		}
		old, err := parseKey(lines[1])
		if err != nil {
			return err
		}
		n, err := note.Open([]byte(signed), note.VerifierList(old, next))
		if err != nil || len(n.Sigs) != 2 || len(n.UnverifiedSigs) > 0 {
			return errors.New("a succession is not signed by both its keys")
		}
		k.predecessors, next = append(k.predecessors, old), old
	}
	return nil
}

// succeeds reports whether a key is this one, or has vouched for it.
func (k *publicKey) succeeds(text string) bool {
	return k.text == text || slices.ContainsFunc(k.predecessors, func(old *publicKey) bool { return old.text == text })
}

// openEarlier is like open, but also accepts a checkpoint of a predecessor. Whoever
// has an old secret can make one, so it may only add to what a log is held to.
func (k *publicKey) openEarlier(signed string) (*checkpoint, error) {
	c, err := k.open(signed)
	for _, old := range k.predecessors {
		if errors.Is(err, errOtherKey) {
			c, err = old.open(signed)
		}
	}
	return c, err
}
