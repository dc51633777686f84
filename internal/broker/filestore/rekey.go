package filestore

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Rekey encrypts every stream anew, with fresh keys for its files that only another
// JetStreamKey opens. It rewrites the files where they lie, and no server may be
// running on them. The server's own conversion drops a stream with an empty block.
func (s Store) Rekey(key string) error {
	streams, err := os.ReadDir(s.streams())
	if err != nil {
		return err
	}
	next := s
	next.Key = key
	for _, stream := range streams {
		if err := s.rekeyStream(next, stream.Name()); err != nil {
			return fmt.Errorf("the stream %s: %w", stream.Name(), err)
		}
	}
	return nil
}

func (s Store) rekeyStream(next Store, stream string) error {
	r := &Report{stream: stream, dir: filepath.Join(s.streams(), stream)}
	blocks, err := r.blocks()
	if err != nil {
		return err
	}
	for _, index := range blocks {
		path := r.blockPath(index)
		_, err := s.rekeyFile(next, path, keyPath(path), fmt.Sprintf("%s:%d", stream, index), func(data []byte, old, fresh *fileKey) ([]byte, bool) {
			old.xor(data)
			fresh.xor(data)
			return data, true
		})
		if err != nil {
			return err
		}
	}
	meta, err := s.rekeyFile(next, filepath.Join(r.dir, metaFile), filepath.Join(r.dir, keyFile), stream, func(data []byte, old, fresh *fileKey) ([]byte, bool) {
		plain, ok := old.open(data)
		return fresh.seal(plain), ok
	})
	if err != nil {
		return err
	}
	// The server makes its summary of the blocks again, and the service its consumer.
	return errors.Join(
		os.WriteFile(filepath.Join(r.dir, sumFile), hex.AppendEncode(nil, checksum(stream, meta)), 0o600),
		os.RemoveAll(filepath.Join(r.dir, stateFile)), r.DeleteConsumers())
}

// rekeyFile replaces a file's key, and returns its content as recrypt has changed it.
func (s Store) rekeyFile(next Store, path, keyPath, context string, recrypt func(data []byte, old, fresh *fileKey) ([]byte, bool)) ([]byte, error) {
	old, err := s.readKey(keyPath, context)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	seed := make([]byte, 32)
	rand.Read(seed)
	if err := os.WriteFile(keyPath, next.outerKey(context).seal(seed), 0o600); err != nil {
		return nil, err
	}
	fresh, err := next.readKey(keyPath, context)
	if err != nil {
		return nil, err
	}
	data, ok := recrypt(data, old, fresh)
	if !ok {
		return nil, fmt.Errorf("%s cannot be decrypted", path)
	}
	return data, os.WriteFile(path, data, 0o600)
}

// seal is the reverse of open.
func (k *fileKey) seal(plain []byte) []byte {
	gcm, _ := cipher.NewGCMWithNonceSize(k.cipher, aes.BlockSize) // It fails only for another cipher than AES.
	nonce := make([]byte, aes.BlockSize)
	rand.Read(nonce)
	return gcm.Seal(nonce, nonce, plain, nil)
}
