package biztalk

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"
)

// sqlAddress matches mssql://server/instance/database?InboundId=name, which may have a user and a password.
var sqlAddress = pattern(`(?i)^mssql://(?:([^:@/]*)(?::.*)?@)?([^/?]+)/([^/?]*)/([^/?]*)/?(?:\?(.*))?$`)

// connection returns the sql section's first keys.
func connection(s settings, server, instance, database, user, password string) section {
	p := s.port
	awaitSwitch(p)
	address := expression("sqlserver://")
	if user != "" {
		address += s.inURL(user, "user") + ":" + s.secret(p, password, "password") + "@"
	} else {
		p.note("it signs in as the Windows account that runs Postroom; elsewhere, put a user in connection")
	}
	if address += s.expression(p, s.respelled(p, server, "server", sqlHost)); instance != "" {
		address += "/" + s.inURL(instance, "instance")
	}
	if address += "?database=" + s.inURL(database, "database"); s.flag("Encrypt", false) {
		address += "&encrypt=true"
	}
	return sectionOf("connection", address)
}

// sqlHost spells a server, such as .\SQLEXPRESS or tcp:db,1433, as a URL does.
func sqlHost(server string) string {
	if protocol, rest, _ := strings.Cut(server, ":"); strings.EqualFold(protocol, "tcp") {
		server = rest
	}
	server = strings.NewReplacer(", ", ":", ",", ":", `\`, "/").Replace(server)
	return localServer().ReplaceAllString(server, "localhost$2")
}

var localServer = pattern(`(?i)^(\.|\(local\))($|[:/])`)

func wcfConnection(s settings, e endpoint) (c section, inboundID string) {
	s.refuse(adapterFeature, "UseDatabaseNameInXsdNamespace")
	s.ignore("CredentialType")
	user, password := s.written("UserName"), s.written("Password")
	parts := sqlAddress().FindStringSubmatch(e.address)
	if parts == nil {
		awaitSwitch(s.port)
		return sectionOf("connection", s.secret(s.port, "", "sqlserver address")), ""
	}
	for parameter := range strings.SplitSeq(parts[5], "&") {
		if name, value, _ := strings.Cut(parameter, "="); strings.EqualFold(name, "InboundId") {
			inboundID = unescaped(value)
		} else if name != "" {
			s.add(name, "set")
		}
	}
	return connection(s, parts[2], unescaped(parts[3]), unescaped(parts[4]), cmp.Or(user, parts[1]), password), inboundID
}

// unescaped reads a part of an address, which people write both with and without escapes.
func unescaped(part string) string {
	if plain, err := url.PathUnescape(part); err == nil {
		return plain
	}
	return part
}

func setXMLRoot(c *section, s settings) {
	c.set("xml_root", s.value("XmlStoredProcedureRootNodeName"))
	c.set("xml_namespace", s.value("XmlStoredProcedureRootNodeNamespace"))
}

func (*importer) sqlReceive(l *location, s settings, e endpoint) {
	readWCF(s, true, false)
	c, inboundID := wcfConnection(s, e)
	switch operation := cmp.Or(s.text("InboundOperationType"), "Polling"); {
	case l.isTwoWay:
		l.lack(adapterFeature, "it is a two-way port, and a poll waits for no reply")
	case operation == "TypedPolling":
		c.set("name", s.expression(l.Port, inboundID))
	case operation == "XmlPolling":
		setXMLRoot(&c, s)
	default:
		l.lack(adapterFeature, "its inboundOperationType is %s; Postroom has TypedPolling and XmlPolling", operation)
	}
	c.set("query", s.value("PollingStatement"))
	// Without the ambient transaction, BizTalk does not ask whether there are rows.
	if available := s.written("PolledDataAvailableStatement"); s.flag("UseAmbientTransaction", true) {
		c.set("available", s.expression(l.Port, available))
	}
	c.set("poll", s.amount("PollingIntervalInSeconds", 30, time.Second))
	c.set("while_found", s.flag("PollWhileDataFound", false))
	l.receiveBy("sql", c)
	l.Now = endpoint{address: e.address}.String()
}

// oleDBSetting matches one setting of a connection string. A value in quotes may hold a semicolon.
var oleDBSetting = pattern(`([^=;]+)=\s*(?:"((?:[^"]|"")*)"|'((?:[^']|'')*)'|([^;]*))`)

// oleDBNames gives one name to the spellings of a setting, or none to a setting that has no effect here.
var oleDBNames = map[string]string{
	"data source": "Server", "server": "Server", "address": "Server", "addr": "Server", "initial catalog": "Database", "database": "Database",
	"user id": "User", "uid": "User", "user": "User", "password": "Password", "pwd": "Password", "use encryption for data": "Encrypt", "encrypt": "Encrypt",
	"provider": "", "persist security info": "", "integrated security": "",
}

// oldSQLReceive converts the SQL adapter that came before WCF, which wraps what a FOR XML query returns.
func (*importer) oldSQLReceive(l *location, s settings, e endpoint) {
	for _, setting := range oleDBSetting().FindAllStringSubmatch(s.written("connectionString"), -1) {
		written := strings.TrimSpace(setting[1])
		if name, isKnown := oleDBNames[strings.ToLower(written)]; name != "" || !isKnown {
			s.add(cmp.Or(name, written), setting[2]+setting[3]+setting[4])
		}
	}
	server, instance, _ := strings.Cut(s.written("Server"), `\`)
	if name, port, hasPort := strings.Cut(instance, ","); hasPort {
		server, instance = server+","+port, name
	}
	c := connection(s, server, instance, s.written("Database"), s.written("User"), s.written("Password"))
	unit := map[string]time.Duration{"Minutes": time.Minute, "Hours": time.Hour}[s.text("pollingUnitOfMeasure")]
	l.receiveBy("sql", append(c, sectionOf("query", s.value("sqlCommand"),
		"xml_root", s.value("documentRootElementName"), "xml_namespace", s.value("documentTargetNamespace"),
		"poll", s.amount("pollingInterval", 0, cmp.Or(unit, time.Second)), "while_found", s.flag("pollWhileDataFound", false))...))
	l.Now = endpoint{address: e.address}.String()
}

func (*importer) sqlSend(p *sendPort, s settings, e endpoint) (entry, string) {
	readWCF(s, p.isTwoWay, true)
	c, _ := wcfConnection(s, e)
	action, operations := operationsOf(s, "StaticAction")
	actions := []string{action}
	for i, operation := range operations {
		actions = append(actions[:i], operation.Attr("Action"))
	}
	var allowed []string
	isOpen, runsProcedures := false, false
	for _, action := range actions {
		switch steps := strings.Split(action, "/"); {
		case action == "" || action == "CompositeOperation":
			isOpen, runsProcedures = true, true
		case len(steps) == 3 && slices.Contains([]string{"Procedure", "TypedProcedure", "XmlProcedure"}, steps[0]):
			if allowed, runsProcedures = appendNew(allowed, steps[1]+"."+steps[2]), true; steps[0] == "XmlProcedure" {
				setXMLRoot(&c, s)
			}
		case len(steps) == 4 && (steps[0] == "TableOp" || steps[0] == "ViewOp") && steps[1] != "Select":
			allowed = appendNew(allowed, steps[2]+"."+steps[3])
		default:
			p.lack(adapterFeature, "its action is %s; give it a statement that does the same", action)
		}
	}
	if !isOpen {
		c.set("allow", allowed)
	}
	if runsProcedures {
		c.set("per_transaction", 1) // a procedure may commit by itself
	}
	if level := s.text("IsolationLevel"); s.flag("EnableTransaction", false) {
		known := map[string]string{"Serializable": "serializable", "RepeatableRead": "repeatable_read", "ReadCommitted": "read_committed", "Snapshot": "snapshot"}[level]
		if c.set("isolation", known); known == "" {
			s.add("IsolationLevel", level)
		}
	}
	c.set("identity_insert", s.flag("AllowIdentityInsert", false))
	c.set("timeout", s.timeSpan("SendTimeout"))
	c.set("reply", p.isTwoWay)
	s.ignore("InboundOperationType", "PollingIntervalInSeconds", "PollingStatement", "PolledDataAvailableStatement", "PollWhileDataFound")
	return entry{"sql", c}, endpoint{address: e.address}.String()
}
