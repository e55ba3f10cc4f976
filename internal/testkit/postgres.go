package testkit

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
)

// PostgresPassword is in the URLs that NewDatabase returns, so that tests can
// check that it is never shown.
const PostgresPassword = "s3cret-for-tests"

// Postgres is a real PostgreSQL server on loopback, with data of its own.
type Postgres struct {
	// Address is host:port.
	Address string

	programs, folder string
	databases        atomic.Int64
}

// StartPostgres starts a server that is stopped and removed when the test ends.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	p := NewPostgres(t)
	t.Cleanup(p.Close)
	return p
}

// NewPostgres starts a server for several tests to share. The caller must Close it.
func NewPostgres(t testing.TB) *Postgres {
	t.Helper()
	p := &Postgres{programs: findPostgres(t)}
	var err error
	// Not t.TempDir: under root the server runs as another user, who could not reach it.
	if p.folder, err = os.MkdirTemp("", "postroom-postgres-"); err != nil {
		t.Fatal(err)
	}
	started := false
	defer func() {
		if !started {
			p.Close()
		}
	}()
	password := filepath.Join(p.folder, "password")
	if err := os.WriteFile(password, []byte(PostgresPassword), 0o644); err != nil {
		t.Fatal(err)
	}
	if os.Geteuid() == 0 {
		if output, err := exec.Command("chown", "-R", "nobody", p.folder).CombinedOutput(); err != nil {
			t.Fatalf("chown: %v\n%s", err, output)
		}
	}
	p.run(t, "initdb", "--username=postroom", "--pwfile="+password, "--auth=password", "--encoding=UTF8", "--no-locale", "--no-sync")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p.Address = listener.Addr().String()
	listener.Close()
	p.Start(t)
	started = true
	return p
}

// findPostgres looks where Debian installs the server, and then on PATH.
func findPostgres(t testing.TB) string {
	t.Helper()
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1])
	}
	initdb, err := exec.LookPath("initdb")
	if err != nil {
		Missing(t, "PostgreSQL")
	}
	return filepath.Dir(initdb)
}

// command drops root's rights, with which PostgreSQL refuses to run.
func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	args = append([]string{filepath.Join(p.programs, program), "--pgdata=" + filepath.Join(p.folder, "data")}, args...)
	if os.Geteuid() == 0 {
		args = append([]string{"setpriv", "--reuid=nobody", "--clear-groups", "--regid=65534"}, args...)
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = p.folder
	return cmd
}

func (p *Postgres) run(t testing.TB, program string, args ...string) {
	t.Helper()
	if output, err := p.command(program, args...).CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(p.folder, "log"))
		t.Fatalf("%s: %v\n%s%s", program, err, output, log)
	}
}

// Start starts a stopped server on the same address, and waits until it is ready.
func (p *Postgres) Start(t testing.TB) {
	t.Helper()
	host, port, _ := net.SplitHostPort(p.Address)
	p.run(t, "pg_ctl", "start", "--wait", "--timeout=120", "--log=log",
		"--options=-h "+host+" -p "+port+" -c unix_socket_directories= -c max_connections=300")
}

// Stop stops the server as a crash would, with no checkpoint.
func (p *Postgres) Stop(t testing.TB) {
	t.Helper()
	p.run(t, "pg_ctl", "stop", "--wait", "--mode=immediate")
}

// Restart is Stop and then Start.
func (p *Postgres) Restart(t testing.TB) {
	t.Helper()
	p.Stop(t)
	p.Start(t)
}

// Close stops the server and removes its data.
func (p *Postgres) Close() {
	_ = p.command("pg_ctl", "stop", "--wait", "--mode=immediate").Run() // it may be stopped already
	os.RemoveAll(p.folder)
}

// NewDatabase creates an empty database and returns its URL.
func (p *Postgres) NewDatabase(t testing.TB) string {
	t.Helper()
	name := "test" + strconv.FormatInt(p.databases.Add(1), 10)
	p.administer(t, "CREATE DATABASE "+name+" TEMPLATE template0")
	return p.url(name)
}

// DropDatabase removes the database at a URL that NewDatabase returned.
func (p *Postgres) DropDatabase(t testing.TB, url string) {
	t.Helper()
	name, _, _ := strings.Cut(path.Base(url), "?")
	p.administer(t, "DROP DATABASE "+name+" WITH (FORCE)")
}

func (p *Postgres) administer(t testing.TB, statement string) {
	t.Helper()
	RunSQL(t, p.url("postgres"), statement)
}

// RunSQL runs each script in turn on one connection to the database at url.
func RunSQL(t testing.TB, url string, scripts ...string) {
	t.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(ctx)
	for _, script := range scripts {
		if _, err := conn.Exec(ctx, script); err != nil {
			t.Fatal(err)
		}
	}
}

func (p *Postgres) url(database string) string {
	return fmt.Sprintf("postgres://postroom:%s@%s/%s?sslmode=disable", PostgresPassword, p.Address, database)
}
