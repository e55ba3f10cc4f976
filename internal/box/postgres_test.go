package box

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/testkit"
)

// alterDatabase takes effect on new connections.
func (f *fixture) alterDatabase(change string) {
	f.Helper()
	testkit.RunSQL(f, f.address, "SET default_transaction_read_only = off",
		"DO $$BEGIN EXECUTE format('ALTER DATABASE %I "+change+"', current_database()); END$$")
}

func TestWorkGoesOnOnceTheServerTakesWritesAgain(t *testing.T) {
	t.Parallel()
	f := start(t, postgresAddress(t))
	for range cap(f.writers) { // as if each connection had been made to a standby
		_ = f.write(f.ctx, func(t *tx) error { return t.run("SET default_transaction_read_only = on") })
	}
	inARow := 0
	f.eventually("every connection publishes", func() bool {
		if _, err := f.prepare(intake(1), []string{"a"}, "out").Commit(); err != nil {
			inARow = 0
		}
		inARow++
		return inARow > 2*cap(f.writers)
	})
	f.alterDatabase("SET default_transaction_read_only = on")
	if _, err := Open(f.ctx, f.address); err == nil {
		t.Error("an engine took a server that is read-only")
	}
	command, err := OpenExisting(f.ctx, f.address)
	f.must(err)
	f.must(command.Close())
	f.alterDatabase("RESET default_transaction_read_only")
}

func TestNothingIsAcknowledgedThatTheStandbyLacks(t *testing.T) {
	t.Parallel()
	for _, cut := range []string{"pg_cancel_backend", "pg_terminate_backend"} {
		t.Run(cut, func(t *testing.T) {
			t.Parallel()
			f := start(t, testkit.StartPostgres(t).NewDatabase(t))
			setStandby := func(name string) {
				testkit.RunSQL(t, f.address, "ALTER SYSTEM SET synchronous_standby_names = '"+name+"'", "SELECT pg_reload_conf()")
			}
			in := intake(1)
			in.Receipt = "key"
			setStandby("away")
			f.eventually("commits wait", func() bool { return f.rowCount("pg_stat_activity WHERE wait_event = 'SyncRep'") > 0 })
			acknowledged := make(chan error, 1)
			go func() {
				_, err := f.prepare(in, []string{"a"}, "out").Commit()
				acknowledged <- err
			}()
			cutWaits := func() {
				f.rowCount("(SELECT " + cut + "(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep') AS cuts")
			}
			f.eventually("it is committed on the primary", func() bool { cutWaits(); return f.rowCount("receipt") == 1 })
			for range 5 {
				cutWaits()
				ctx, cancel := context.WithTimeout(f.ctx, 100*time.Millisecond)
				_, found, _ := f.Receipt(ctx, "key")
				cancel()
				f.equal("a repeat or the first is acknowledged", found || len(acknowledged) > 0 && <-acknowledged == nil, false)
			}
			setStandby("")
			f.eventually("a repeat is acknowledged", func() bool {
				_, found, _ := f.Receipt(f.ctx, "key")
				return found
			})
		})
	}
}

func TestEveryTableCanBeReplicated(t *testing.T) {
	t.Parallel()
	address := postgresAddress(t)
	testkit.RunSQL(t, address, "CREATE PUBLICATION everything FOR ALL TABLES")
	f := start(t, address)
	f.publish([]string{"a"}, "out")
	f.equal("tables with no key", f.rowCount(`pg_class c WHERE relnamespace = 'postroom'::regnamespace AND relkind = 'r'
		AND NOT EXISTS (SELECT 1 FROM pg_index WHERE indrelid = c.oid AND indisprimary)`), 0)
}

func TestTextSurvivesAnyEncodingThatIsAdmitted(t *testing.T) {
	t.Parallel()
	const port = "订单 é€"
	for _, encoding := range []string{"UTF8", "LATIN1", "SQL_ASCII", "EUC_JP"} {
		address := postgresAddress(t)
		name := "encoded_" + strings.ToLower(encoding) + strings.ReplaceAll(message.NewID().String(), "-", "")
		testkit.RunSQL(t, address, "CREATE DATABASE "+name+" TEMPLATE template0 ENCODING '"+encoding+"'")
		address = address[:strings.LastIndex(address, "/")+1] + name + "?sslmode=disable"
		if encoding == "EUC_JP" {
			if _, err := Open(t.Context(), address); err == nil || !strings.Contains(err.Error(), "ENCODING 'UTF8'") {
				t.Errorf("%s: %v", encoding, err)
			}
			continue
		}
		if encoding == "UTF8" {
			testkit.RunSQL(t, address, "ALTER DATABASE "+name+" SET client_encoding = 'SJIS'")
		}
		f := start(t, address)
		f.publish([]string{"a"}, port)
		f.equal(encoding, []any{f.status().SendPorts[port].Queued, f.delivered(port)}, []any{1, []string{"a"}})
	}
}
