package biztalk

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/quantity"
	"github.com/postroom-io/postroom/internal/xmlscan"
)

// settings holds the properties of an adapter or a pipeline component. Reading
// one removes it, so that those left at the end can be reported.
type settings struct {
	*variables
	port   *Port
	values map[string]*xmlscan.Element
}

// settingsOf takes each child of e, which may be nil, as a property.
func (v *variables) settingsOf(p *Port, e *xmlscan.Element) settings {
	s := settings{v, p, map[string]*xmlscan.Element{}}
	s.addChildren(e)
	return s
}

func (s settings) addChildren(e *xmlscan.Element) {
	if e != nil {
		for _, child := range e.Children {
			s.values[child.Name.Local()] = child
		}
	}
}

func (s settings) add(name, value string) { s.values[name] = &xmlscan.Element{Text: value} }

func (s settings) element(name string) *xmlscan.Element {
	e := s.values[name]
	delete(s.values, name)
	return e
}

// written returns a property with its placeholders.
func (s settings) written(name string) string {
	if e := s.element(name); e != nil {
		return strings.TrimSpace(e.Text)
	}
	return ""
}

// value is for a property of a transport that passes into postroom.yaml, where its placeholders are variables.
func (s settings) value(name string) expression { return s.expression(s.port, s.written(name)) }

// inURL is expression for a part of a URL.
func (s settings) inURL(written, what string) expression {
	escape := func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
	return s.expression(s.port, s.respelled(s.port, written, what, escape))
}

// text is for a property that decides what the import writes, and so cannot be a variable.
func (s settings) text(name string) string {
	written := s.written(name)
	filled, complete := s.fill(written)
	if !complete {
		s.port.lack(placeholder, "its %s is a ${...} placeholder, where no variable can stand; fill it in, and import again", name)
		return ""
	} else if filled != written {
		s.port.note("its %s has the default value of its placeholder, in every environment", name)
	}
	return filled
}

// flag reads -1 and 0 as well as true and false.
func (s settings) flag(name string, unset bool) bool {
	switch strings.ToLower(s.text(name)) {
	case "":
		return unset
	case "-1", "1", "true":
		return true
	case "0", "false":
		return false
	default:
		s.port.lack(badSetting, "%s is neither true nor false", name)
		return unset
	}
}

func (s settings) number(name string, unset int) int {
	written := s.text(name)
	if written == "" {
		return unset
	}
	n, err := strconv.ParseUint(written, 10, 31)
	if err != nil {
		s.port.lack(badSetting, "%s is not a whole number", name)
		return unset
	}
	return int(n)
}

// amount is a number that passes into postroom.yaml, followed by a unit of time if there is one.
// It is nil if BizTalk's default holds.
func (s settings) amount(name string, unset int, unit time.Duration) any {
	if e := s.values[name]; e != nil && isPlaceholder(strings.TrimSpace(e.Text)) {
		suffix := map[time.Duration]expression{time.Second: "s", time.Minute: "m", time.Hour: "h", 24 * time.Hour: "d"}[unit]
		return s.withDefault(s.port, s.written(name), strconv.Itoa(unset)) + suffix
	}
	const longest = 100 * 365 * 24 * time.Hour
	switch n := s.number(name, unset); {
	case n == unset:
		return nil
	case unit == 0:
		return n
	default:
		return quantity.Duration(min(int64(n), int64(longest/unit)) * int64(unit))
	}
}

// timeSpan reads .NET's d.hh:mm:ss. Anything else is left for finish to report.
func (s settings) timeSpan(name string) (span quantity.Duration) {
	e := s.values[name]
	if e == nil {
		return 0
	}
	parts := dotNetTimeSpan().FindStringSubmatch(strings.TrimSpace(e.Text))
	if parts == nil {
		return 0
	}
	delete(s.values, name)
	for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second} {
		n, _ := strconv.Atoi(parts[i+1]) // the days may be absent
		span += quantity.Duration(time.Duration(n) * unit)
	}
	return span
}

var dotNetTimeSpan = pattern(`^(?:(\d{1,4})\.)?(\d\d?):(\d\d):(\d\d)$`)

// window reads a service window. BizTalk exports its times in UTC, or with an offset.
func (s settings) window(enabled, from, to string) section {
	if !s.flag(enabled, false) {
		return nil
	}
	clock := func(name string) config.Clock {
		written := s.text(name)
		t, err := time.Parse(time.RFC3339, written)
		if err != nil {
			t, err = time.Parse("2006-01-02T15:04:05", written)
		}
		if err != nil {
			s.port.lack(badSetting, "%s is not a date and time", name)
		}
		hour, minute, second := t.UTC().Clock()
		return config.Clock(hour*3600 + minute*60 + second)
	}
	w := &config.Window{From: clock(from), To: clock(to)}
	s.port.note("its service window, %v, is in UTC as exported; check it, and change it if you set timezone", w)
	return sectionOf("from", w.From.String(), "to", w.To.String())
}

// refuse keeps the port from running if any of the named properties is in use.
func (s settings) refuse(why Cause, names ...string) {
	for _, name := range names {
		if inUse(s.element(name)) {
			s.port.lack(why, "it uses %s, which Postroom lacks", name)
		}
	}
}

// ignore drops properties that only repeat others, or that have no effect as the port is set.
func (s settings) ignore(names ...string) {
	for _, name := range names {
		delete(s.values, name)
	}
}

// finish reports, by name alone, the unread properties that someone has set.
func (s settings) finish(owner string) {
	maps.DeleteFunc(s.values, isDefault)
	if len(s.values) > 0 {
		s.port.note("%s settings not carried over: %s", owner, strings.Join(slices.Sorted(maps.Keys(s.values)), ", "))
	}
}

func inUse(e *xmlscan.Element) bool {
	return e != nil && (len(e.Children) > 0 || !slices.Contains([]string{"", "0", "false", "none"}, strings.ToLower(strings.TrimSpace(e.Text))))
}

func isDefault(name string, e *xmlscan.Element) bool {
	value := strings.ToLower(strings.TrimSpace(textOf(e)))
	if known, listed := bizTalkDefaults[name]; listed && value != "" {
		return slices.Contains(strings.Fields(known), value)
	}
	return !inUse(e)
}

func mentionsSecret(text string) bool {
	lower := strings.ToLower(text)
	return slices.ContainsFunc([]string{"passw", "pwd", "secret", "token"}, func(word string) bool { return strings.Contains(lower, word) })
}

// bizTalkDefaults has the ways in which an export spells the value of a
// property that nobody has set, where that is not zero. They are in lower case.
var bizTalkDefaults = map[string]string{
	// FILE
	"PollingInterval": "60000", "BatchSize": "20", "BatchSizeInBytes": "102400", "FileNetFailRetryCount": "5", "FileNetFailRetryInt": "5",
	"RemoveReceivedFileRetryCount": "5", "RemoveReceivedFileDelay": "10", "RemoveReceivedFileMaxInterval": "300000",
	// SFTP
	"ConnectionLimit": "5", "EncryptionCipher": "auto", "ProxyPort": "80 1080",
	// HTTP
	"EnableChunkedEncoding": "-1 true", "UseHandlerSetting": "-1 true", "UseHandlerProxySettings": "-1 true", "MaxRedirects": "5",
	// WCF
	"OpenTimeout": "00:01:00", "CloseTimeout": "00:01:00", "SendTimeout": "00:01:00", "ReceiveTimeout": "00:10:00 infinite", "MaxConcurrentCalls": "200",
	"MaxReceivedMessageSize": "65536", "ProxyToUse": "default none", "TextEncoding": "utf-8", "PropagateFaultMessage": "-1 true",
	// WCF-SQL
	"MaxConnectionPoolSize": "100", "UseAmbientTransaction": "true", "ApplicationIntent": "readwrite", "ChunkSize": "4194304",
	"NotifyOnListenerStart": "true", "EnableBizTalkCompatibilityMode": "true",
	// MSMQ
	"maximumMessageSize": "1024", "timeOut": "4", "timeOutUnits": "days", "priority": "normal", "useDeadLetterQueue": "true",
	"bodyType": "8209", "batchSize": "20", "onFailure": "suspendresumable",
	// SMTP
	"EmailBodyTextCharset": "utf-8", "EmailBodyFileCharset": "utf-8",
}
