package testkit

import (
	"database/sql"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	_ "github.com/go-sql-driver/mysql" // for OpenDatabase
	_ "github.com/jackc/pgx/v5/stdlib" // likewise
)

// DatabaseServer is a Postgres or a MariaDB.
type DatabaseServer interface {
	// NewDatabase creates an empty database and returns its URL, in which the password is PostgresPassword.
	NewDatabase(t testing.TB) string
	// Stop stops the server as a crash would, and Start brings it back on the same address.
	Stop(t testing.TB)
	Start(t testing.TB)
	Close()
}

// MariaDB is a real MariaDB server on loopback, with data of its own.
type MariaDB struct {
	// Address is host:port.
	Address string

	program, folder string
	process         *exec.Cmd
	ended           chan struct{}
	databases       atomic.Int64
}

// NewMariaDB starts a server for several tests to share. The caller must Close it.
func NewMariaDB(t testing.TB) *MariaDB {
	t.Helper()
	program, err := exec.LookPath("/usr/sbin/mariadbd") // where Debian has it, which only root's PATH includes
	if err != nil {
		Missing(t, "MariaDB")
	}
	m := &MariaDB{program: program, Address: FreeAddress(t), folder: must(os.MkdirTemp("", "postroom-mariadb-"))}
	started := false
	defer func() {
		if !started {
			m.Close()
		}
	}()
	account := fmt.Sprintf("CREATE USER IF NOT EXISTS postroom@'127.0.0.1' IDENTIFIED BY '%s';\n"+
		"GRANT ALL ON *.* TO postroom@'127.0.0.1' WITH GRANT OPTION;\n", PostgresPassword)
	if err := os.WriteFile(filepath.Join(m.folder, "account.sql"), []byte(account), 0o600); err != nil {
		t.Fatal(err)
	}
	if output, err := exec.Command("mariadb-install-db", m.options("--skip-test-db")...).CombinedOutput(); err != nil {
		t.Fatalf("mariadb-install-db: %v\n%s", err, output)
	}
	m.Start(t)
	started = true
	return m
}

func (m *MariaDB) options(more ...string) []string {
	options := append([]string{"--no-defaults", "--datadir=" + filepath.Join(m.folder, "data"), "--skip-name-resolve"}, more...)
	if os.Geteuid() == 0 {
		options = append(options, "--user=root")
	}
	return options
}

// Start starts a stopped server on the same address, and waits until it is ready.
func (m *MariaDB) Start(t testing.TB) {
	t.Helper()
	host, port, _ := net.SplitHostPort(m.Address)
	var log Log
	m.process = exec.Command(m.program, m.options("--bind-address="+host, "--port="+port, "--character-set-server=utf8mb4",
		"--socket="+filepath.Join(m.folder, "socket"), "--init-file="+filepath.Join(m.folder, "account.sql"))...)
	m.process.Stderr = &log
	if err := m.process.Start(); err != nil {
		t.Fatal(err)
	}
	m.ended = make(chan struct{})
	go func() {
		defer close(m.ended)
		_ = m.process.Wait() // it only ever ends by being killed, or with a reason in its log
	}()
	Eventually(t, "MariaDB is ready", func() bool {
		select {
		case <-m.ended:
			t.Fatalf("MariaDB ended:\n%s", log.String())
		default:
		}
		return strings.Contains(log.String(), "ready for connections")
	})
}

// Stop stops the server as a crash would.
func (m *MariaDB) Stop(testing.TB) {
	if m.ended != nil {
		_ = m.process.Process.Kill() // it may have ended already
		<-m.ended
	}
}

// Close stops the server and removes its data.
func (m *MariaDB) Close() {
	m.Stop(nil)
	os.RemoveAll(m.folder)
}

// NewDatabase creates an empty database and returns its URL.
func (m *MariaDB) NewDatabase(t testing.TB) string {
	t.Helper()
	server := fmt.Sprintf("mysql://postroom:%s@%s/", PostgresPassword, m.Address)
	db := OpenDatabase(server)
	defer db.Close()
	name := "test" + strconv.FormatInt(m.databases.Add(1), 10)
	if _, err := db.Exec("CREATE DATABASE " + name); err != nil {
		t.Fatal(err)
	}
	return server + name
}

// OpenDatabase gives a client for a URL from either server's NewDatabase. Close it.
func OpenDatabase(address string) *sql.DB {
	u := must(url.Parse(address))
	if u.Scheme == "mysql" {
		return must(sql.Open("mysql", fmt.Sprintf("%s@tcp(%s)%s", u.User, u.Host, u.Path)))
	}
	return must(sql.Open("pgx", address))
}
