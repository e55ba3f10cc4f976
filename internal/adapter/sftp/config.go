// Package sftp is the transport for folders on an SSH server.
package sftp

import (
	"cmp"
	"net"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/adapter/folder"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/quantity"
)

const transport = "SFTP"

// Server says how to reach an SSH server, trust it and sign in.
type Server struct {
	Host            string            `yaml:"host" doc:"The server's name or address."`
	Port            int               `yaml:"port,omitempty" doc:"Default: 22."`
	Username        string            `yaml:"username" doc:"The account to sign in to."`
	Password        adapter.Secret    `yaml:"password,omitempty" doc:"A secret: ${NAME} or file:PATH."`
	Key             string            `yaml:"key,omitempty" doc:"The path of a private key in OpenSSH or PEM format."`
	Passphrase      adapter.Secret    `yaml:"passphrase,omitempty" doc:"The secret that unlocks the key."`
	HostKey         string            `yaml:"host_key,omitempty" doc:"The server's public key, or its fingerprint."`
	KnownHosts      string            `yaml:"known_hosts,omitempty" doc:"The path of a known_hosts file, in place of host_key."`
	Timeout         quantity.Duration `yaml:"timeout,omitempty" doc:"How long the server may stay silent. Default: 30s."`
	AllowAlgorithms []string          `yaml:"allow_algorithms,omitempty" doc:"Older ciphers and key exchanges to offer as well, such as aes128-cbc."`
}

func (s *Server) prepare(setup adapter.Setup, problems *adapter.Problems) {
	s.Port = cmp.Or(s.Port, 22)
	s.Timeout = cmp.Or(s.Timeout, quantity.Duration(30*time.Second))
	s.Key, s.KnownHosts = setup.Path(s.Key), setup.Path(s.KnownHosts)
	s.Password.Prepare("password", setup, problems)
	s.Passphrase.Prepare("passphrase", setup, problems)
	if s.Host == "" || strings.ContainsAny(s.Host, "/@ ") || strings.Count(s.Host, ":") == 1 {
		problems.Errorf("host", "host must be the server's name or address alone; port, username and folder have their own keys")
	}
	if s.Port < 1 || s.Port > 65535 {
		problems.Errorf("port", "port must be between 1 and 65535")
	}
	if s.Username == "" {
		problems.Errorf("username", "username is missing")
	}
	if s.Password.IsZero() && s.Key == "" {
		problems.Errorf("password", "give a password, or the path of a private key as key")
	}
	s.checkAlgorithms(problems)
	switch {
	case s.HostKey == "" && s.KnownHosts == "":
		problems.Errorf("host_key", "host_key is missing, and the server's identity is always checked; "+
			"ask its owner for the fingerprint (SHA256:...), or name a known_hosts file")
	case s.HostKey != "" && s.KnownHosts != "":
		problems.Errorf("host_key", "give either host_key or known_hosts")
	case s.HostKey != "":
		if _, err := parseFingerprint(s.HostKey); err != nil {
			problems.Errorf("host_key", "%v", err)
		}
	}
}

func (s *Server) hostPort() string { return net.JoinHostPort(s.Host, strconv.Itoa(s.Port)) }

// url spells a remote path, with /~/ for the user's home folder.
func (s *Server) url(remote string) string {
	if !path.IsAbs(remote) {
		remote = path.Join("/~", remote)
	}
	return "sftp://" + s.hostPort() + remote
}

// Transport implements adapter.Config.
func (*Server) Transport() string { return transport }

// ReceiveConfig is a receive location's sftp section.
type ReceiveConfig struct {
	Server                 `yaml:",inline"`
	folder.ReceiveSettings `yaml:",inline"`
}

// Prepare implements adapter.Config.
func (c *ReceiveConfig) Prepare(setup adapter.Setup) []adapter.Problem {
	var problems adapter.Problems
	c.Poll = cmp.Or(c.Poll, quantity.Duration(5*time.Second))
	c.Concurrency = cmp.Or(c.Concurrency, 8)
	c.prepare(setup, &problems)
	c.Check(&problems)
	return problems
}

// Address implements adapter.Config.
func (c *ReceiveConfig) Address() string { return c.url(path.Join(c.Folder, c.Mask)) }

// SendConfig is a send port's sftp section.
type SendConfig struct {
	Server              `yaml:",inline"`
	folder.SendSettings `yaml:",inline"`
	TempFolder          string `yaml:"temp_folder,omitempty" doc:"The folder to upload into, before a file is moved to folder."`
	Direct              bool   `yaml:"direct,omitempty" doc:"Upload under the final name, for a server that allows no rename or collects each upload at once."`
}

// Prepare implements adapter.Config.
func (c *SendConfig) Prepare(setup adapter.Setup) []adapter.Problem {
	var problems adapter.Problems
	c.prepare(setup, &problems)
	c.Check(setup, &problems)
	if c.Direct && c.TempFolder != "" {
		problems.Errorf("direct", "give either direct or temp_folder")
	}
	if c.Direct && c.Mode == folder.Append {
		problems.Errorf("direct", "direct cannot be used with mode append, which needs working files to take back an append that is cut")
	}
	return problems
}

// Address implements adapter.Config.
func (c *SendConfig) Address() string { return c.url(path.Join(c.Folder, c.Name)) }

// SplitProblems implements adapter.Overwriter. A direct port only gets a
// warning, since a server that collects each upload leaves nothing to overwrite.
func (c *SendConfig) SplitProblems(differs func(message.Name) bool) []adapter.Problem {
	found := c.SendSettings.SplitProblems(differs)
	if found == nil || !c.Direct {
		return found
	}
	var problems adapter.Problems
	problems.Warnf("name", "the name %s cannot tell the documents of one interchange apart, so each will fail unless the server has collected the one before; "+
		"add %%BTS.InterchangeSequenceNumber%% or %%MessageID%% to it", c.Name)
	return problems
}
