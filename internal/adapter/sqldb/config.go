// Package sqldb polls and writes to SQL Server, PostgreSQL and MySQL. Its
// messages are those of BizTalk's WCF-SQL adapter, which makes it the one
// transport that knows XML.
package sqldb

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/quantity"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// Database holds the settings that polling and sending share.
type Database struct {
	Connection   string            `yaml:"connection" variables:"late" doc:"An address that starts with sqlserver://, postgres:// or mysql://."`
	Password     adapter.Secret    `yaml:"password,omitempty" doc:"The password, if the address has none: ${NAME} or file:PATH."`
	Isolation    string            `yaml:"isolation,omitempty" enum:"read_committed,repeatable_read,snapshot,serializable" doc:"The isolation level of each transaction."`
	Timeout      quantity.Duration `yaml:"timeout,omitempty" doc:"How long to wait for the database. Default 5m."`
	XMLRoot      string            `yaml:"xml_root,omitempty" doc:"The element in which to wrap XML that the database returns."`
	XMLNamespace string            `yaml:"xml_namespace,omitempty" doc:"The namespace of xml_root."`

	address string
}

// ReceiveConfig is the sql section of a receive location.
type ReceiveConfig struct {
	Database   `yaml:",inline"`
	Query      string            `yaml:"query" doc:"The statements that return the waiting rows, and mark them as taken."`
	Name       string            `yaml:"name,omitempty" doc:"WCF-SQL's InboundId, which ends the namespace of the rows."`
	Available  string            `yaml:"available,omitempty" doc:"A query whose first cell is above zero when there are rows to take."`
	Poll       quantity.Duration `yaml:"poll,omitempty" doc:"The wait between polls. Default 30s."`
	WhileFound bool              `yaml:"while_found,omitempty" doc:"Poll again at once after a poll that found rows."`
}

// SendConfig is the sql section of a send port.
type SendConfig struct {
	Database       `yaml:",inline"`
	Statement      string               `yaml:"statement,omitempty" doc:"What to run for each message, with :name for each parameter. Without it, messages are WCF-SQL's requests."`
	Parameters     map[string]Parameter `yaml:"parameters,omitempty" doc:"Where each of the statement's parameters comes from."`
	Allow          []string             `yaml:"allow,omitempty" doc:"The only tables and procedures that requests may name, each as schema.name."`
	IdentityInsert bool                 `yaml:"identity_insert,omitempty" doc:"Let a request give the value of an identity column."`
	PerTransaction int                  `yaml:"per_transaction,omitempty" doc:"The most messages that share a transaction. Default 256."`
	Concurrency    int                  `yaml:"concurrency,omitempty" doc:"The number of transactions at once. Default 1."`
	Reply          bool                 `yaml:"reply,omitempty" doc:"Publish the database's response."`

	parameters *parameterSet
}

// Transport implements adapter.Config.
func (*Database) Transport() string { return "WCF-SQL" }

// Address implements adapter.Config.
func (d *Database) Address() string { return d.address }

func (d *Database) traits() adapter.Traits {
	return adapter.Traits{Secrets: []adapter.Secret{adapter.NewSecret(d.Connection), d.Password}}
}

// Traits implements adapter.Config. Two nodes that polled at once could both take a row.
func (c *ReceiveConfig) Traits() adapter.Traits {
	traits := c.traits()
	traits.OneNode, traits.Endless = true, !c.WhileFound
	return traits
}

// Traits implements adapter.Config.
func (c *SendConfig) Traits() adapter.Traits {
	traits := c.traits()
	traits.Replies = c.Reply
	return traits
}

// prepare returns the dialect, or nil if the address does not show it here.
func (d *Database) prepare(setup adapter.Setup, problems *adapter.Problems) *dialect {
	d.Timeout = cmp.Or(d.Timeout, quantity.Duration(5*time.Minute))
	d.Password.Prepare("password", setup, problems)
	if d.XMLRoot != "" && !xmlscan.IsNCName(d.XMLRoot) {
		problems.Errorf("xml_root", "give an element's name, with no prefix; its namespace goes in xml_namespace")
	} else if d.XMLRoot == "" && d.XMLNamespace != "" {
		problems.Errorf("xml_root", "xml_namespace needs xml_root, the element that has it")
	}
	found := d.checkConnection(problems)
	if found != nil && d.Isolation == "snapshot" && !found.hasSnapshot {
		problems.Errorf("isolation", "only SQL Server has snapshot; use repeatable_read")
	}
	return found
}

// Prepare implements adapter.Config.
func (c *ReceiveConfig) Prepare(setup adapter.Setup) []adapter.Problem {
	var problems adapter.Problems
	if dialect := c.prepare(setup, &problems); dialect != nil {
		c.checkQuery(dialect, &problems)
	}
	c.Poll = cmp.Or(c.Poll, quantity.Duration(30*time.Second))
	if strings.TrimSpace(c.Query) == "" {
		problems.Errorf("query", "give the query that returns the waiting rows and marks them as taken")
	}
	if c.Name == "" && c.XMLRoot == "" {
		problems.Errorf("name", "give a name for the rows, which is WCF-SQL's InboundId, or xml_root if the query returns XML")
	}
	return problems
}

func (c *ReceiveConfig) checkQuery(d *dialect, problems *adapter.Problems) {
	for _, s := range d.split(c.Query) {
		// On SQL Server, a query's own transaction nests within the poll's.
		if words := d.syntax.words(s.text); !d.syntax.batches && len(words) > 0 && words[0] == "commit" {
			problems.Errorf("query", "the query commits before its rows are stored, so a crash would lose them; remove BEGIN and COMMIT, since each poll is a transaction")
		}
	}
	mayWrite := func(word string) bool {
		return slices.Contains([]string{"update", "delete", "insert", "merge", "exec", "execute", "call", "("}, word)
	}
	if words := d.syntax.words(c.Query); c.WhileFound && slices.Contains(words, "select") && !slices.ContainsFunc(words, mayWrite) {
		problems.Warnf("while_found", "the query marks no rows, so while_found would publish the same ones again without pause; have it update or delete them")
	}
}

// Prepare implements adapter.Config.
func (c *SendConfig) Prepare(setup adapter.Setup) []adapter.Problem {
	var problems adapter.Problems
	dialect := c.prepare(setup, &problems)
	c.PerTransaction, c.Concurrency = cmp.Or(c.PerTransaction, 256), cmp.Or(c.Concurrency, 1)
	if c.PerTransaction < 1 {
		problems.Errorf("per_transaction", "per_transaction must be at least 1")
	}
	if c.Concurrency < 1 {
		problems.Errorf("concurrency", "concurrency must be at least 1")
	}
	if c.XMLRoot != "" && !c.Reply {
		problems.Errorf("xml_root", "xml_root wraps a reply; set reply: true, or remove it")
	}
	switch {
	case c.Statement == "" && len(c.Parameters) > 0:
		problems.Errorf("statement", "give the statement that takes these parameters")
	case c.Statement != "" && (len(c.Allow) > 0 || c.IdentityInsert):
		problems.Errorf("statement", "allow and identity_insert are for WCF-SQL's requests, which a port with a statement does not take")
	case c.Statement != "":
		c.parameters = newParameterSet(c.Parameters, setup, &problems)
		if dialect != nil {
			c.checkStatement(dialect, setup, &problems)
		}
	}
	return problems
}

func (c *SendConfig) checkStatement(d *dialect, setup adapter.Setup, problems *adapter.Problems) {
	matchesPatterns := slices.ContainsFunc(d.syntax.words(c.Statement), func(word string) bool { return word == "like" || word == "ilike" })
	if reference := adapter.FindReference(c.Statement, setup); reference != "" && !matchesPatterns {
		problems.Warnf("statement", "%s is not filled in within a statement; write :name, and say under parameters where it comes from", reference)
	}
	statements, used := d.splitNamed(c.Statement), map[string]bool{}
	if len(statements) == 0 {
		problems.Errorf("statement", "the statement is empty")
	}
	for _, s := range statements {
		for _, name := range s.names {
			if _, given := c.Parameters[name]; !given && !used[name] {
				problems.Errorf("statement", "say under parameters where :%s comes from", name)
			}
			used[name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Parameters)) {
		if !used[name] {
			problems.Errorf("parameters."+name, "the statement has no :%s outside quotes and comments", name)
		}
	}
}
