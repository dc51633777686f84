package approval

import (
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/askmask"
	"github.com/handoff-pipeline/handoff/internal/keys"
	"github.com/handoff-pipeline/handoff/internal/state"
)

const maxRequesterKeys = 32

// RequesterKeys returns keyed hashes of the names in an ask's requested_by, which
// is masked in the log. Each phrase and each word counts too, so that
// "Alice Smith <alice@example.com>" and "<@U0ALICE>" both name her.
func RequesterKeys(secret keys.Secret, requestedBy string) (hashes []string) {
	names := []string{requestedBy}
	for phrase := range strings.FieldsFuncSeq(requestedBy, func(r rune) bool { return strings.ContainsRune(`<>()[]{},;:|="/`, r) }) {
		names = append(append(names, phrase), strings.Fields(phrase)...)
	}
	for _, name := range names {
		if hash := nameKey(secret, name); strings.TrimSpace(name) != "" && !slices.Contains(hashes, hash) && len(hashes) < maxRequesterKeys {
			hashes = append(hashes, hash)
		}
	}
	return hashes
}

// IsRequester reports whether the hashes of [RequesterKeys] name a person. If the sender
// masked the address, they name everyone whose address fits the hint in the mask.
func IsRequester(secret keys.Secret, hashes []string, identities []state.Actor) bool {
	named := func(name string) bool { return name != "" && slices.Contains(hashes, nameKey(secret, name)) }
	return slices.ContainsFunc(identities, func(a state.Actor) bool {
		return named(a.SlackID) || named(a.Name) || named(askmask.AddressHint(a.Name))
	})
}

func nameKey(secret keys.Secret, name string) string {
	return secret.Digest("requester", strings.ToLower(strings.Trim(name, " @.'")))
}
