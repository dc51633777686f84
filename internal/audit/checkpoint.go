package audit

import (
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/handoff-pipeline/handoff/internal/keys"
)

// Format is the version of checkpoints and bundles.
const Format = 1

// ErrNewerFormat means that a later release wrote a checkpoint or a bundle.
var ErrNewerFormat = errors.New("it has a newer format than this handoff knows; use a newer handoff")

// Seal is the log's latest checkpoint, as the service hands it out.
type Seal struct {
	// Key is the public key, in the form of a signed note's verifier key.
	Key string `json:"key"`
	// Successions lead to Key from the keys of earlier secrets, if there were any.
	Successions []string `json:"successions,omitempty"`
	// Checkpoint is a signed note. It is empty if nothing has ever been signed.
	Checkpoint string `json:"checkpoint"`
	// Contradiction tells why the service refuses to sign a newer one.
	Contradiction string `json:"contradiction,omitzero"`
}

// checkpoint is a signed statement of what the log's first records are.
type checkpoint struct {
	size uint64
	root tlog.Hash
	at   time.Time
}

func (c *checkpoint) text(origin string) string {
	return fmt.Sprintf("%s\n%d\n%s\nformat %d\ntime %s\n", origin, c.size, c.root, Format, c.at.UTC().Format(time.RFC3339))
}

func (c *checkpoint) String() string {
	return fmt.Sprintf("the checkpoint of %s (%d records)", c.at.Format(time.RFC3339), c.size)
}

// publicKey opens checkpoints.
type publicKey struct {
	note.Verifier
	text string
	// predecessors are the keys that it has replaced, the latest first.
	predecessors []*publicKey
}

func parseKey(text string) (*publicKey, error) {
	verifier, err := note.NewVerifier(text)
	// One key has one spelling, so that no change to it goes unseen.
	if err != nil || strings.ContainsAny(text, "\r\n") || !strings.HasPrefix(text, fmt.Sprintf("%s+%08x+", verifier.Name(), verifier.KeyHash())) {
		return nil, errors.New("it is not a public key as `handoff audit key` prints one")
	}
	return &publicKey{Verifier: verifier, text: text}, nil
}

// errOtherKey means that a checkpoint bears no signature of the key at all.
var errOtherKey = errors.New("it was signed with another key")

// open accepts a checkpoint only byte for byte as the key's holder wrote it.
func (k *publicKey) open(signed string) (*checkpoint, error) {
	n, err := note.Open([]byte(signed), note.VerifierList(k))
	if _, other := errors.AsType[*note.UnverifiedNoteError](err); other {
		return nil, errOtherKey
	} else if err != nil {
		return nil, errors.New("its signature does not hold")
	}
	var (
		c                checkpoint
		origin, root, at string
		format           int
	)
	_, err = fmt.Sscanf(n.Text, "%s\n%d\n%s\nformat %d\ntime %s\n", &origin, &c.size, &root, &format, &at)
	if format > Format {
		return nil, fmt.Errorf("format %d: %w", format, ErrNewerFormat)
	}
	var rootErr, timeErr error
	c.root, rootErr = tlog.ParseHash(root)
	c.at, timeErr = time.Parse(time.RFC3339, at)
	signature, signatureErr := base64.StdEncoding.Strict().DecodeString(n.Sigs[0].Base64)
	if errors.Join(err, rootErr, timeErr, signatureErr) != nil || c.size == 0 ||
		signed != c.text(k.Name())+"\n— "+k.Name()+" "+base64.StdEncoding.EncodeToString(signature)+"\n" {
		return nil, errors.New("it is not a checkpoint as handoff writes one")
	}
	return &c, nil
}

// signingKey is a [note.Signer].
type signingKey struct {
	*publicKey
	private ed25519.PrivateKey
}

func newSigningKey(secret keys.Secret) (*signingKey, error) {
	private := ed25519.NewKeyFromSeed(secret.Key(keys.Checkpoints))
	text, err := note.NewEd25519VerifierKey("handoff/"+secret.Fingerprint(), ed25519.PublicKey(private[ed25519.SeedSize:]))
	if err != nil {
		return nil, err
	}
	public, err := parseKey(text)
	return &signingKey{public, private}, err
}

func (k *signingKey) Sign(message []byte) ([]byte, error) {
	return ed25519.Sign(k.private, message), nil
}

func (k *signingKey) sign(c *checkpoint) (string, error) {
	signed, err := note.Sign(&note.Note{Text: c.text(k.Name())}, k)
	return string(signed), err
}

// id tells one key from another in a file's name.
func (k *publicKey) id() string { return strconv.FormatUint(uint64(k.KeyHash()), 16) }
