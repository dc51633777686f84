package index

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	lookupConnections = 4
	searchConnections = 4
	// searchTimeout bounds one search, with its wait for a connection. It is well
	// below the busy timeout, for which an erasure waits until readers have finished.
	searchTimeout = 5 * time.Second

	// sumSuffix names the checksum of the whole file, which exists only while the
	// index is closed. SQLite does not notice a flipped bit inside a row.
	sumSuffix = ".sum"
)

// errDamaged means that the file cannot be trusted, and must be rebuilt.
var errDamaged = errors.New("the index is damaged, and is being built again")

var errSlowSearch = fmt.Errorf("the search was stopped after %v; make it narrower", searchTimeout)

// file is the SQLite file. It has a pool of connections for each use, so that
// searches cannot hold up the look-ups and writes on the path of a card.
type file struct {
	path string
	// mu is held for reading by each use of a pool, and for writing to replace them.
	mu                      sync.RWMutex
	writes, lookups, search pool
	// damage is the first sign that the file is corrupt.
	damage atomic.Pointer[error]
}

type pool struct {
	file    *file
	db      *sql.DB
	timeout time.Duration // zero for none
}

// openFile opens the index, or makes an empty one in place of a file that is
// missing, damaged or of another version.
func openFile(ctx context.Context, path string) (*file, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	f := &file{path: path}
	f.writes.file, f.lookups.file, f.search.file, f.search.timeout = f, f, f, searchTimeout
	want, noSum := os.ReadFile(path + sumSuffix)
	intact := noSum != nil || string(want) == fileSum(path)
	if err := errors.Join(os.RemoveAll(path+sumSuffix), f.connect()); err != nil {
		return nil, err
	}
	var version int
	if intact && f.lookups.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version) == nil && version == schemaVersion {
		return f, nil
	}
	return f, f.recreate(ctx)
}

// fileSum is empty for a file that cannot be read.
func fileSum(path string) string {
	source, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer source.Close()
	sum := crc32.NewIEEE()
	size, err := io.Copy(sum, source)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%08x %d\n", sum.Sum32(), size)
}

func fileURL(path string, options url.Values) string {
	return "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath() + "?" + options.Encode()
}

func (f *file) connect() (err error) {
	address := fileURL(f.path, url.Values{"_pragma": {
		"busy_timeout(10000)", "journal_mode(wal)", "synchronous(normal)", "cache_size(-8000)", "temp_store(memory)",
		"wal_autocheckpoint(8000)", // Its fsyncs compete with the log's.
		"secure_delete(on)",        // Erased text must not linger in free pages.
	}})
	for p, size := range map[*pool]int{&f.writes: 1, &f.lookups: lookupConnections, &f.search: searchConnections} {
		if p.db, err = sql.Open("sqlite", address); err != nil {
			return err
		}
		p.db.SetMaxOpenConns(size)
		p.db.SetMaxIdleConns(size)
	}
	f.damage.Store(nil)
	return nil
}

func (f *file) disconnect() error {
	return errors.Join(f.search.db.Close(), f.lookups.db.Close(), f.writes.db.Close())
}

// close leaves a checksum for the next opening, or deletes a file that is damaged.
func (f *file) close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.disconnect(); err != nil {
		return err
	}
	if f.damaged() != nil {
		return Remove(f.path)
	}
	_ = os.WriteFile(f.path+sumSuffix, []byte(fileSum(f.path)), 0o600) // A failure costs a rebuild at most.
	return nil
}

// Remove deletes an index that is not open.
func Remove(path string) error {
	var errs []error
	for _, suffix := range []string{sumSuffix, "-wal", "-shm", ""} {
		errs = append(errs, os.RemoveAll(path+suffix))
	}
	return errors.Join(errs...)
}

// recreate empties a file that nobody else uses yet.
func (f *file) recreate(ctx context.Context) error {
	if err := errors.Join(f.disconnect(), Remove(f.path), f.connect()); err != nil {
		return err
	}
	_, err := f.writes.db.ExecContext(ctx, fmt.Sprintf("BEGIN; %s PRAGMA user_version = %d; COMMIT", schema, schemaVersion))
	return err
}

// replace moves a closed index into this one's place.
func (f *file) replace(source string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	_ = f.disconnect() // The file is about to be deleted.
	if err := errors.Join(Remove(f.path), os.Rename(source, f.path)); err != nil {
		return err
	}
	return f.connect()
}

func (f *file) damaged() error {
	if err := f.damage.Load(); err != nil {
		return *err
	}
	return nil
}

// check notes an error that shows the file to be corrupt.
func (f *file) check(err error) error {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		switch failure.Code() & 0xff {
		case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
			err = fmt.Errorf("%w: %w", errDamaged, err)
		}
	}
	if errors.Is(err, errDamaged) {
		f.damage.CompareAndSwap(nil, &err)
	}
	return err
}

// use is the one way to a connection.
func (p *pool) use(ctx context.Context, do func(context.Context, *sql.DB) error) error {
	if p.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, p.timeout, errSlowSearch)
		defer cancel()
	}
	p.file.mu.RLock()
	defer p.file.mu.RUnlock()
	if err := p.file.damaged(); err != nil {
		return err
	}
	err := do(ctx, p.db)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return p.file.check(err)
}

// read passes the rows of a query to use.
func (p *pool) read(ctx context.Context, use func(*sql.Rows) error, query string, args ...any) error {
	err := p.use(ctx, func(ctx context.Context, db *sql.DB) error {
		rows, err := db.QueryContext(ctx, query, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		return errors.Join(use(rows), rows.Err())
	})
	if err != nil {
		return fmt.Errorf("read the index: %w", err)
	}
	return nil
}

// row is a query for one row, which runs when it is scanned.
type row struct {
	Scan func(into ...any) error
}

// QueryRowContext is like that of [sql.DB].
func (p *pool) QueryRowContext(ctx context.Context, query string, args ...any) row {
	return row{func(into ...any) error {
		return p.use(ctx, func(ctx context.Context, db *sql.DB) error {
			return db.QueryRowContext(ctx, query, args...).Scan(into...)
		})
	}}
}

func collect[T any](ctx context.Context, p *pool, scan func(*sql.Rows) (T, error), query string, args ...any) (all []T, err error) {
	err = p.read(ctx, func(rows *sql.Rows) error {
		for rows.Next() {
			one, err := scan(rows)
			if err != nil {
				return err
			}
			all = append(all, one)
		}
		return nil
	}, query, args...)
	if err != nil {
		return nil, err
	}
	return all, nil
}
