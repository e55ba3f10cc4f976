package biztalk

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

// localFolder takes the file's name or mask from the address, as an export has
// it. A hand-written address may be the folder alone, with the rest in a property.
func (im *importer) localFolder(s settings, address, property string) (folder, file string) {
	s.ignore("FilePath")
	_, last := splitAddress(address)
	isFolder := !strings.ContainsAny(withoutPlaceholders(last), "*?%.")
	switch apart := s.written(property); {
	case isPlaceholder(address):
		s.port.note("its address is one placeholder, whose variable must now give only the folder")
		address += "/" + apart
	case apart == "" || strings.EqualFold(apart, last):
	case isFolder && !strings.ContainsAny(apart, `/\`):
		address += "/" + apart
	default:
		s.port.note("its %s, %s, differs from its address, which is what counts", property, apart)
	}
	if startsWithPlaceholder(address) {
		s.port.await(remoteAddress, "it arrives stopped, since BizTalk may still be using its folder; start it when you switch over")
		folder, file = path.Split(withSlashes(address))
		return strings.TrimSuffix(folder, "/"), file
	}
	if isShare(address) {
		s.port.await(remoteAddress, "it arrives stopped, with a local folder in place of the share; mount the share, set folder, and start it")
		s.ignore("Password")
	}
	return im.folders.place(address)
}

func startsWithPlaceholder(address string) bool {
	return strings.HasPrefix(address, "${") && hasPlaceholder(address[:strings.IndexByte(address, '}')+1])
}

func (im *importer) fileReceive(l *location, s settings, e endpoint) {
	folder, mask := im.localFolder(s, e.address, "FileMask")
	l.receiveBy("file", sectionOf("folder", s.expression(s.port, folder), "mask", s.expression(s.port, mask)))
	if l.Now = folder + "/" + mask; !hasPlaceholder(folder) {
		l.folder = folder
	}
}

func (im *importer) fileSend(_ *sendPort, s settings, e endpoint) (entry, string) {
	const appendMode, createMode, overwriteMode = 0, 1, 2
	folder, name := im.localFolder(s, e.address, "FileName")
	name = nameTemplate(s.port, name)
	c := sectionOf("folder", s.expression(s.port, folder), "name", s.expression(s.port, name))
	switch mode := s.number("CopyMode", createMode); mode {
	case appendMode:
		c.set("mode", "append")
	case createMode:
	case overwriteMode:
		c.set("mode", "overwrite")
	default:
		s.port.lack(badSetting, "CopyMode is %d, which is none of BizTalk's three", mode)
	}
	s.ignore("UseTempFileOnWrite") // we always do
	return entry{"file", c}, folder + "/" + name
}

// nameTemplate keeps BizTalk's macros. Any other percent sign is plain text
// there and could start a property's name here, so it is doubled.
func nameTemplate(p *Port, name string) string {
	const macros = `MessageID|SourceFileName|datetime|datetime_bts2000|(date)?time\.tz|time|(Source|Destination)Party(Qualifier)?`
	return regexp.MustCompile(`(?i)%((`+macros+`)%)?`).ReplaceAllStringFunc(name, func(found string) string {
		if found == "%" {
			p.note("a %% in its file name or subject is not part of one of BizTalk's macros, so it stays as text")
			return "%%"
		}
		if strings.Contains(strings.ToLower(found), "party") {
			p.lack(adapterFeature, "its file name has %s, and Postroom does not resolve parties", found)
		}
		return found
	})
}

const sequenceNumber = "%BTS.InterchangeSequenceNumber%"

// numberDocuments mends a port at which the documents of an envelope would
// overwrite each other, if that is the problem. It reports whether it did.
func (im *importer) numberDocuments(port *Port, problem string) (mended bool) {
	p := im.findSendPort(port.Name)
	if p == nil || p.Port != port || !strings.Contains(problem, sequenceNumber) {
		return false
	}
	for _, e := range slices.Concat(p.transport, p.backup) {
		c, _ := e.value.(section)
		name, _ := c.get("name").(expression)
		if c.get("mode") != "overwrite" || strings.Contains(strings.ToLower(string(name)), "%messageid%") {
			continue
		}
		if mended = true; strings.Contains(string(name), sequenceNumber) {
			continue // with its backup, the port had the problem twice
		}
		// The extension stays at the end, where receivers look for it.
		numbered := sequenceNumber + "-" + name
		if extension := path.Ext(string(name)); extension != "" && !strings.ContainsAny(extension, "%}") {
			numbered = name[:len(name)-len(extension)] + "-" + sequenceNumber + expression(extension)
		}
		c.put("name", numbered)
		p.Now = strings.Replace(p.Now, string(name), string(numbered), 1)
		p.note("its file name is now %s, since the documents of one envelope would overwrite each other as %s; tell whoever collects the files", numbered, name)
	}
	return mended
}

func sftpServer(s settings) section {
	p := s.port
	server := sectionOf("host", s.value("ServerAddress"), "port", s.amount("Port", 22, 0), "username", s.value("UserName"))
	awaitSwitch(p)
	s.refuse(adapterFeature, "ProxyAddress")
	mode, password, passphrase := cmp.Or(s.text("ClientAuthenticationMode"), "Password"), s.written("Password"), s.element("PrivateKeyPassword")
	if mode != "PublicKeyAuthentication" {
		server.set("password", s.secret(p, password, "password"))
	}
	if _, name := splitAddress(s.written("PrivateKey")); mode != "Password" {
		key := "./" + keysFolder + "/" + cmp.Or(strings.Trim(strings.TrimSuffix(name, path.Ext(name)), ". "), "private-key")
		server.set("key", key)
		p.await(secret, "convert its PuTTY key: puttygen %q -O private-openssh -o %s", name, key)
		// An export blanks a password, and marks that with vt="1".
		if inUse(passphrase) || passphrase.Attr("vt") == "1" {
			server.set("passphrase", s.secret(p, textOf(passphrase), "passphrase"))
		}
	}
	if hostKey := s.written("SSHServerHostKey"); s.flag("AccessAnySSHServerHostKey", false) || hostKey == "" {
		server.set("known_hosts", "./known_hosts")
		p.await(secret, "BizTalk accepted any server, and Postroom always checks: put the server's key in ./known_hosts")
	} else {
		server.set("host_key", s.expression(p, hostKey))
	}
	if !isDefault("EncryptionCipher", s.values["EncryptionCipher"]) || inUse(s.values["KexPolicy"]) {
		p.note("ciphers and key exchanges are negotiated; if the server has only old ones, name them in allow_algorithms")
	}
	server.set("folder", cmp.Or(s.value("FolderPath"), "."))
	return server
}

func sftpAddress(c section, file string) string {
	return fmt.Sprintf("sftp://%v/%s", cmp.Or[any](c.get("host"), ""), strings.TrimPrefix(fmt.Sprintf("%v/%v", c.get("folder"), cmp.Or[any](c.get(file), "")), "/"))
}

func (*importer) sftpReceive(l *location, s settings, _ endpoint) {
	c := sftpServer(s)
	c.set("mask", cmp.Or(s.value("FileMask"), "*"))
	unit := map[string]time.Duration{"Minutes": time.Minute, "Hours": time.Hour, "Days": 24 * time.Hour}[s.text("PollingIntervalUnit")]
	c.set("poll", s.amount("PollingInterval", 0, cmp.Or(unit, time.Second)))
	if s.flag("RetainAfterDownload", false) {
		l.lack(adapterFeature, "it leaves files on the server (RetainAfterDownload), and Postroom would delete them")
	}
	l.receiveBy("sftp", c)
	l.Now = sftpAddress(c, "mask")
}

func (*importer) sftpSend(p *sendPort, s settings, _ endpoint) (entry, string) {
	c := sftpServer(s)
	c.set("name", s.expression(p.Port, nameTemplate(p.Port, s.written("TargetFileName"))))
	if c.set("mode", "overwrite"); s.flag("AppendIfExists", false) {
		c.set("mode", "append")
	} else {
		c.set("temp_folder", s.value("TemporaryFolderPath"))
	}
	if c.get("temp_folder") != nil {
		p.note("its TemporaryFolderPath is now temp_folder, which must be on the same file system as folder")
	}
	return entry{"sftp", c}, sftpAddress(c, "name")
}
