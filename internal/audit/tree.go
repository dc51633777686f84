package audit

import (
	"cmp"
	"math/bits"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/handoff-pipeline/handoff/internal/state"
)

// tree is the Merkle tree of RFC 6962, reduced to what it takes to grow it.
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

// is reports whether the tree is the one that a checkpoint signs.
func (t *tree) is(c *checkpoint) bool {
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

// chain is a tree that is held against checkpoints as it grows past them.
type chain struct {
	tree
	ahead []*checkpoint // smallest first
	// broken is the first checkpoint that did not match, and held the size of the
	// last one before it that did.
	broken *checkpoint
	held   uint64
}

func newChain(start tree, checkpoints []*checkpoint) *chain {
	bySize := func(a, b *checkpoint) int { return cmp.Compare(a.size, b.size) }
	return &chain{tree: start, ahead: slices.SortedStableFunc(slices.Values(checkpoints), bySize)}
}

func (c *chain) add(leaf tlog.Hash) {
	c.tree.add(leaf)
	held := c.held
	for ; len(c.ahead) > 0 && c.ahead[0].size == c.Size; c.ahead = c.ahead[1:] {
		switch {
		case c.broken != nil:
		case c.is(c.ahead[0]):
			c.held = c.Size
		default: // Another checkpoint of this size may have matched.
			c.broken, c.held = c.ahead[0], held
		}
	}
}
