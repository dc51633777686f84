package audit

import (
	"cmp"
	"math/bits"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/handoff-pipeline/handoff/internal/state"
)

// tree is the Merkle tree of RFC 6962, with only the hashes that appending needs.
// Record n is its nth leaf.
type tree struct {
	Size uint64 `json:"size"`
	// Frontier holds the roots of its complete subtrees, largest first: one for
	// each bit that is set in Size.
	Frontier []tlog.Hash `json:"frontier"`
	// Last is the hash of the last leaf.
	Last tlog.Hash `json:"last"`
}

func (t *tree) add(leaf tlog.Hash) {
	t.Last = leaf
	for n := t.Size; n&1 == 1; n >>= 1 {
		top := len(t.Frontier) - 1
		leaf, t.Frontier = tlog.NodeHash(t.Frontier[top], leaf), t.Frontier[:top]
	}
	t.Size, t.Frontier = t.Size+1, append(t.Frontier, leaf)
}

// root needs a tree with at least one leaf.
func (t *tree) root() tlog.Hash {
	top := len(t.Frontier) - 1
	root := t.Frontier[top]
	for _, left := range slices.Backward(t.Frontier[:top]) {
		root = tlog.NodeHash(left, root)
	}
	return root
}

// matches reports whether the tree is the one that a checkpoint signs.
func (t *tree) matches(c *checkpoint) bool {
	return t.Size == c.size && len(t.Frontier) == bits.OnesCount64(t.Size) && t.root() == c.root
}

func (t *tree) clone() tree { return tree{t.Size, slices.Clone(t.Frontier), t.Last} }

func leafHash(r *state.Record) tlog.Hash {
	var line [1024]byte
	return tlog.RecordHash(r.AppendLeaf(line[:0]))
}

// missingLeaf holds the place of a record that was gone before it was hashed, so
// that the records after it can still be signed.
func missingLeaf() tlog.Hash { return tlog.RecordHash(nil) }

// chain is a tree that is compared with checkpoints as it grows past them.
type chain struct {
	tree
	pending []*checkpoint // smallest first
	// mismatch is the first checkpoint that did not match, and matched the size of the
	// last one before it that did.
	mismatch *checkpoint
	matched  uint64
}

func newChain(start tree, checkpoints []*checkpoint) *chain {
	bySize := func(a, b *checkpoint) int { return cmp.Compare(a.size, b.size) }
	return &chain{tree: start, pending: slices.SortedStableFunc(slices.Values(checkpoints), bySize)}
}

func (c *chain) add(leaf tlog.Hash) {
	c.tree.add(leaf)
	before := c.matched
	for ; len(c.pending) > 0 && c.pending[0].size == c.Size; c.pending = c.pending[1:] {
		switch {
		case c.mismatch != nil:
		case c.matches(c.pending[0]):
			c.matched = c.Size
		default: // Another checkpoint of this size may have matched.
			c.mismatch, c.matched = c.pending[0], before
		}
	}
}
