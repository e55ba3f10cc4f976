package sqldb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/variable"
)

// parseConnection never quotes the text, or passes on an error that might.
func parseConnection(written string) (*url.URL, *dialect, error) {
	text, err := variable.ExpandAddress(written)
	if err != nil {
		return nil, nil, err
	}
	scheme, _, _ := strings.Cut(text, "://")
	d := dialectOf(scheme)
	if d == nil {
		return nil, nil, errors.New("give an address such as sqlserver://user:${PASSWORD}@host/instance?database=name, " +
			"postgres://user:${PASSWORD}@host/name or mysql://user:${PASSWORD}@host/name")
	}
	address, err := url.Parse(text)
	// An @ behind the host means that a part of the password has been taken for the host.
	if err != nil || address.Fragment != "" || strings.Contains(address.Path+address.RawQuery, "@") {
		return nil, nil, errors.New("the address is not a URL; if the password has characters such as /, ?, # or %, " +
			"give it as a variable of its own, as in user:${PASSWORD}@host, or under password")
	}
	return address, d, nil
}

func (d *Database) checkConnection(problems *adapter.Problems) *dialect {
	address, found, err := parseConnection(d.Connection)
	if unset, is := errors.AsType[variable.UnsetError](err); is {
		d.address = "${" + unset.Name + "}"
		problems.Warnf("connection", "%v", err)
		return nil
	}
	if err == nil {
		d.address = withoutSecrets(address)
		_, err = found.connect(address)
	}
	if err != nil {
		problems.Errorf("connection", "%v", hide(err, address))
		return nil
	}
	if regexp.MustCompile(`(?i)^\w+://[^:@/$]*:[^$@]+@|[?&]password=[^$&]`).MatchString(d.Connection) {
		problems.Warnf("connection", "the password is spelled out in the configuration; write ${NAME} in its place to read it from the environment")
	}
	return found
}

func withoutSecrets(address *url.URL) string {
	shown := url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}
	if name := option(address, "database"); name != "" {
		shown.RawQuery = url.Values{"database": {name}}.Encode()
	}
	return shown.String()
}

// option reads a parameter of the address in any letter case, as SQL Server's driver does.
func option(address *url.URL, name string) string {
	for key, values := range address.Query() {
		if strings.EqualFold(key, name) {
			return values[0]
		}
	}
	return ""
}

// hide takes the passwords out of a driver's complaint about an address.
func hide(err error, address *url.URL) error {
	if address == nil {
		return err
	}
	text := strings.ReplaceAll(err.Error(), address.String(), withoutSecrets(address))
	password, _ := address.User.Password()
	for _, secret := range []string{password, option(address, "password"), option(address, "sslpassword")} {
		if secret != "" {
			text = strings.NewReplacer(secret, "(hidden)", url.QueryEscape(secret), "(hidden)").Replace(text)
		}
	}
	return errors.New(text)
}

// source is a database that has not been opened.
type source struct {
	*dialect
	connector driver.Connector
	isolation sql.IsolationLevel
	timeout   time.Duration
}

func (d *Database) source() (*source, error) {
	address, found, err := parseConnection(d.Connection)
	if err != nil {
		return nil, err
	}
	if password, err := d.Password.Reveal(); err != nil {
		return nil, err
	} else if password != "" {
		address.User = url.UserPassword(address.User.Username(), password)
	}
	connector, err := found.connect(address)
	if err != nil {
		return nil, hide(err, address)
	}
	isolation := map[string]sql.IsolationLevel{
		"read_committed": sql.LevelReadCommitted, "repeatable_read": sql.LevelRepeatableRead,
		"snapshot": sql.LevelSnapshot, "serializable": sql.LevelSerializable,
	}[d.Isolation]
	return &source{found, connector, isolation, time.Duration(d.Timeout)}, nil
}

// open connects to nothing yet.
func (s *source) open(connections int) *sql.DB {
	db := sql.OpenDB(s.connector)
	db.SetMaxIdleConns(connections)
	db.SetConnMaxIdleTime(time.Minute) // before a firewall forgets the connection
	return db
}

// errTimeout is the cause of a context that the setting has ended.
var errTimeout = errors.New("the database did not answer in time; look for what holds a lock, or raise timeout")

// explain says why a context has ended, where the driver would only say that it has.
func explain(ctx context.Context, err error) error {
	if err != nil && errors.Is(context.Cause(ctx), errTimeout) {
		return fmt.Errorf("%w (%s)", errTimeout, err.Error())
	}
	return err
}
