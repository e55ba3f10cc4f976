package biztalk

import (
	"cmp"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/adapter/file"
	"github.com/postroom-io/postroom/internal/adapter/folder"
	"github.com/postroom-io/postroom/internal/adapter/sftp"
	"github.com/postroom-io/postroom/internal/config"
)

// The adapters that have a counterpart here.
const (
	fileAdapter    = "FILE"
	httpAdapter    = "HTTP"
	webHTTPAdapter = "WCF-WebHttp"
	sftpAdapter    = "SFTP"
)

// adapterSettings disables p, and reports false, unless e can be converted.
func adapterSettings(p *Port, e endpoint) (s settings, ok bool) {
	switch {
	case e.adapter != "" && !e.is(fileAdapter) && !e.is(httpAdapter) && !e.is(webHTTPAdapter) && !e.is(sftpAdapter):
		p.lack(otherAdapter, "it uses the %s adapter", e.adapter)
	case e.adapter == "" || e.address == "":
		p.lack(placeholder, "the bindings give it no address; export them from the server")
	case strings.Contains(e.address, "${"):
		p.refusePlaceholder("address", e.address)
	default:
		s = newSettings(p, embedded(p, e.data))
		s.refuse(security, "UseSSO", "AffiliateApplicationName")
		return s, true
	}
	return s, false
}

func (im *importer) receiveTransport(l *location, e endpoint) {
	l.Was = e.String()
	switch s, ok := adapterSettings(l.Port, e); {
	case !ok:
	case e.is(fileAdapter):
		c := &file.ReceiveConfig{}
		c.Folder, c.Mask = im.localFolder(s, e.address, "FileMask")
		s.finish(fileAdapter, "FilePath", "PollingInterval", "BatchSize", "BatchSizeInBytes", "RenameReceivedFiles",
			"FileNetFailRetryCount", "FileNetFailRetryInt", "RemoveReceivedFileRetryCount", "RemoveReceivedFileDelay", "RemoveReceivedFileMaxInterval")
		l.settings.Transports, l.Now = config.Choice[adapter.ReceiveConfig]{"file": c}, c.Folder+"/"+c.Mask
	case e.is(sftpAdapter):
		l.settings.Transports = config.Choice[adapter.ReceiveConfig]{"sftp": im.sftpReceive(s)}
		l.Now = l.settings.Adapter().Address()
	default:
		l.settings.Transports = config.Choice[adapter.ReceiveConfig]{"http": im.httpReceive(s, e)}
		l.Now = l.settings.Adapter().Address()
	}
}

func (im *importer) sendTransport(p *Port, e endpoint) (t config.Transport, address string) {
	switch s, ok := adapterSettings(p, e); {
	case !ok:
		return t, ""
	case e.is(fileAdapter):
		c := im.fileSend(s, e.address)
		t.Transports = config.Choice[adapter.SendConfig]{"file": c}
		return t, c.Folder + "/" + c.Name
	case e.is(sftpAdapter):
		t.Transports = config.Choice[adapter.SendConfig]{"sftp": im.sftpSend(s)}
	default:
		t.Transports = config.Choice[adapter.SendConfig]{"http": im.httpSend(s, e)}
	}
	return t, t.Adapter().Address()
}

// localFolder takes the file's name or mask from the address, as an export has
// it. A hand-written address may be the folder alone, with the rest in a property.
func (im *importer) localFolder(s settings, address, property string) (folder, file string) {
	_, last := splitAddress(address)
	switch apart := s.text(property); {
	case apart == "" || strings.EqualFold(apart, last):
	case !strings.ContainsAny(last, "*?%.") && !strings.ContainsAny(apart, `/\`):
		address += "/" + apart
	default:
		s.port.note("its %s, %s, differs from its address, which is what counts", property, apart)
	}
	folder, file = im.folders.place(address)
	if isShare(address) {
		s.port.await(remoteAddress, "it arrives stopped, with a local folder in place of the share; mount the share, set folder, and start it")
	}
	return folder, file
}

func (im *importer) fileSend(s settings, address string) *file.SendConfig {
	const appendMode, createMode, overwriteMode = 0, 1, 2
	c := &file.SendConfig{}
	c.Folder, c.Name = im.localFolder(s, address, "FileName")
	c.Name = nameTemplate(s.port, c.Name)
	switch mode := s.number("CopyMode", createMode); mode {
	case appendMode:
		c.Mode = folder.Append
	case createMode:
	case overwriteMode:
		c.Mode = folder.Overwrite
	default:
		s.port.lack(badSetting, "CopyMode is %d, which is none of BizTalk's three", mode)
	}
	s.finish(fileAdapter, "FilePath", "UseTempFileOnWrite", "AllowCacheOnWrite")
	return c
}

// nameTemplate keeps BizTalk's macros. Any other percent sign is plain text
// there and could start a property's name here, so it is doubled.
func nameTemplate(p *Port, name string) string {
	const macros = `MessageID|SourceFileName|datetime|datetime_bts2000|(date)?time\.tz|time|(Source|Destination)Party(Qualifier)?`
	return regexp.MustCompile(`(?i)%((`+macros+`)%)?`).ReplaceAllStringFunc(name, func(found string) string {
		if found == "%" {
			p.note("a %% in its file name is not part of one of BizTalk's macros, so it stays as text")
			return "%%"
		}
		if strings.Contains(strings.ToLower(found), "party") {
			p.lack(adapterFeature, "its file name has %s, and Postroom does not resolve parties", found)
		}
		return found
	})
}

// sftpImmaterial are settings of BizTalk's SFTP client that ours negotiates or does without.
var sftpImmaterial = []string{
	"ConnectionLimit", "MaxConnectionReuseTimeInSeconds", "EncryptionCipher", "KexPolicy", "DebugLogPath",
	"ProxyType", "ProxyPort", "Password", "PrivateKey", "PrivateKeyPassword", "TemporaryFolderPath",
}

func (im *importer) sftpServer(s settings) sftp.Server {
	p := s.port
	server := sftp.Server{Host: s.text("ServerAddress"), Port: s.number("Port", 22), Username: s.text("UserName")}
	p.await(remoteAddress, "it arrives stopped, since BizTalk may still be using %s; start it when you switch over", server.Host)
	s.refuse(adapterFeature, "ProxyAddress")
	mode := cmp.Or(s.text("ClientAuthenticationMode"), "Password")
	if mode != "PublicKeyAuthentication" {
		server.Password = adapter.NewSecret(im.variable(p, "password"))
	}
	if mode != "Password" {
		original := s.text("PrivateKey")
		_, name := splitAddress(original)
		server.Key = "./keys/" + cmp.Or(strings.Trim(strings.TrimSuffix(name, path.Ext(name)), ". "), "private-key")
		p.await(secret, "convert its PuTTY key: puttygen %q -O private-openssh -o %s", name, server.Key)
		// An export blanks a password, and marks that with vt="1".
		if e := s.element("PrivateKeyPassword"); inUse(e) || e.Attr("vt") == "1" {
			server.Passphrase = adapter.NewSecret(im.variable(p, "passphrase"))
		}
	}
	if server.HostKey = s.text("SSHServerHostKey"); s.flag("AccessAnySSHServerHostKey", false) || server.HostKey == "" {
		server.HostKey, server.KnownHosts = "", "./known_hosts"
		p.await(secret, "BizTalk accepted any server, and Postroom always checks: put the server's key in %s", server.KnownHosts)
	}
	return server
}

func (im *importer) sftpReceive(s settings) *sftp.ReceiveConfig {
	c := &sftp.ReceiveConfig{Server: im.sftpServer(s)}
	c.Folder, c.Mask = cmp.Or(s.text("FolderPath"), "."), cmp.Or(s.text("FileMask"), "*")
	unit := map[string]time.Duration{"Minutes": time.Minute, "Hours": time.Hour, "Days": 24 * time.Hour}[s.text("PollingIntervalUnit")]
	c.Poll = s.duration("PollingInterval", cmp.Or(unit, time.Second), 0)
	if s.flag("RetainAfterDownload", false) {
		s.port.lack(adapterFeature, "it leaves files on the server (RetainAfterDownload), and Postroom would delete them")
	}
	s.finish(sftpAdapter, sftpImmaterial...)
	return c
}

func (im *importer) sftpSend(s settings) *sftp.SendConfig {
	c := &sftp.SendConfig{Server: im.sftpServer(s)}
	c.Folder, c.Name, c.Mode = cmp.Or(s.text("FolderPath"), "."), nameTemplate(s.port, s.text("TargetFileName")), folder.Overwrite
	if s.flag("AppendIfExists", false) {
		c.Mode = folder.Append
	}
	s.finish(sftpAdapter, sftpImmaterial...)
	return c
}
