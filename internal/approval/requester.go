package approval

import (
	"slices"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/keys"
)

const maxRequesterKeys = 16

// RequesterKeys returns keyed hashes of the names in an ask's requested_by, which
// is masked in the log. Each word counts too, so that "Alice <alice@example.com>"
// and "<@U0ALICE>" both name her.
func RequesterKeys(secret keys.Secret, requestedBy string) (hashes []string) {
	words := strings.FieldsFunc(requestedBy, func(r rune) bool { return strings.ContainsRune(" \t<>()[],;:|\"", r) })
	for _, name := range slices.Insert(words, 0, requestedBy) {
		if hash := NameKey(secret, name); name != "" && !slices.Contains(hashes, hash) && len(hashes) < maxRequesterKeys {
			hashes = append(hashes, hash)
		}
	}
	return hashes
}

// NameKey is the hash of one name, address or Slack id, as [RequesterKeys] makes it.
func NameKey(secret keys.Secret, name string) string {
	return secret.Digest("requester", strings.ToLower(strings.Trim(name, " @")))
}
