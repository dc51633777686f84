package filestore

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// ErrWrongKey means that a store's key opens none of its files.
var ErrWrongKey = errors.New("the store was encrypted with another key")

var errBadKeyFile = errors.New("the key file is damaged")

// fileKey is the AES key of one block, or of a stream's other files.
type fileKey struct {
	cipher cipher.Block
	nonce  []byte
}

// readKey decrypts a key file. It returns nil if there is none, as in a plain store.
func (s Store) readKey(path, context string) (*fileKey, error) {
	sealed, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	seed, ok := s.outerKey(context).open(sealed)
	if !ok {
		return nil, errBadKeyFile
	}
	inner, err := aes.NewCipher(seed)
	return &fileKey{inner, sealed[:aes.BlockSize]}, err
}

// outerKey returns the key that encrypts a key file.
func (s Store) outerKey(context string) *fileKey {
	mac := hmac.New(sha256.New, []byte(s.Key))
	mac.Write([]byte(s.Account + context))
	outer, _ := aes.NewCipher(mac.Sum(nil)) // It fails only for a key of another size.
	return &fileKey{cipher: outer}
}

// open decrypts a file that is a nonce followed by GCM.
func (k *fileKey) open(sealed []byte) (plain []byte, ok bool) {
	if k == nil {
		return sealed, true
	}
	gcm, err := cipher.NewGCMWithNonceSize(k.cipher, aes.BlockSize)
	if err != nil || len(sealed) < aes.BlockSize {
		return nil, false
	}
	plain, err = gcm.Open(nil, sealed[:aes.BlockSize], sealed[aes.BlockSize:], nil)
	return plain, err == nil
}

// xor encrypts or decrypts a block in place.
func (k *fileKey) xor(block []byte) {
	if k != nil {
		cipher.NewCTR(k.cipher, k.nonce).XORKeyStream(block, block)
	}
}

// CheckKey returns [ErrWrongKey] if the store has key files and none opens. Call
// it before any repair: with a wrong key, every file looks damaged.
func (s Store) CheckKey() error {
	found := false
	for _, pattern := range []string{"*/" + keyFile, "*/" + blocksFolder + "/*.key"} {
		paths, err := fs.Glob(os.DirFS(s.streams()), pattern)
		if err != nil {
			return err
		}
		for _, path := range paths {
			context, file, _ := strings.Cut(path, "/")
			if block, ok := strings.CutPrefix(file, blocksFolder+"/"); ok {
				context += ":" + strings.TrimSuffix(block, ".key")
			}
			if _, err := s.readKey(filepath.Join(s.streams(), path), context); !errors.Is(err, errBadKeyFile) {
				return err
			}
			found = true
		}
	}
	if found {
		return ErrWrongKey
	}
	return nil
}
