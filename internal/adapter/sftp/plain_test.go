package sftp

import (
	"crypto/ed25519"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/postroom-io/postroom/internal/adapter"
)

// plainServer lacks OpenSSH's extensions, and can have the habits of other servers.
type plainServer struct {
	dir string
	// These are called, if set, with a file's path on this machine.
	downloaded, uploaded, renamed func(path string)
}

var dropExtensions = sync.OnceValue(func() error { return sftp.SetSFTPExtensions() })

func (s *plainServer) start(t *testing.T) Server {
	check(t, dropExtensions())
	s.dir = t.TempDir()
	hostKey, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, 32)))
	check(t, err)
	config := &ssh.ServerConfig{PasswordCallback: func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
		if string(password) != "right-password" {
			return nil, errors.New("wrong")
		}
		return &ssh.Permissions{}, nil
	}}
	config.AddHostKey(hostKey)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.serve(conn, config)
		}
	}()
	return Server{
		Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, Username: "u",
		Password: adapter.NewSecret("right-password"), HostKey: ssh.FingerprintSHA256(hostKey.PublicKey()),
	}
}

func (s *plainServer) serve(conn net.Conn, config *ssh.ServerConfig) {
	defer conn.Close()
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	channel, channelRequests, err := (<-channels).Accept()
	if err != nil {
		return
	}
	_ = (<-channelRequests).Reply(true, nil)
	_ = sftp.NewRequestServer(channel, sftp.Handlers{FileGet: s, FilePut: s, FileCmd: s, FileList: s}).Serve()
}

type watchedFile struct {
	*os.File
	closed func(path string)
}

func (f watchedFile) Close() error {
	err := f.File.Close()
	if f.closed != nil {
		f.closed(f.Name())
	}
	return err
}

func (s *plainServer) Fileread(r *sftp.Request) (io.ReaderAt, error) {
	file, err := os.Open(filepath.Join(s.dir, r.Filepath))
	return watchedFile{file, s.downloaded}, err
}

func (s *plainServer) Filewrite(r *sftp.Request) (io.WriterAt, error) {
	file, err := os.Create(filepath.Join(s.dir, r.Filepath))
	return watchedFile{file, s.uploaded}, err
}

func (s *plainServer) Filecmd(r *sftp.Request) error {
	path, target := filepath.Join(s.dir, r.Filepath), filepath.Join(s.dir, r.Target)
	switch r.Method {
	case "Mkdir":
		return os.Mkdir(path, 0o777)
	case "Remove":
		return os.Remove(path)
	case "Rename":
		err := os.Rename(path, target)
		if err == nil && s.renamed != nil {
			s.renamed(target)
		}
		return err
	}
	return sftp.ErrSSHFxOpUnsupported
}

type listing []fs.FileInfo

func (l listing) ListAt(page []fs.FileInfo, offset int64) (int, error) {
	if offset >= int64(len(l)) {
		return 0, io.EOF
	}
	return copy(page, l[offset:]), nil
}

func (s *plainServer) Filelist(r *sftp.Request) (sftp.ListerAt, error) {
	file, err := os.Open(filepath.Join(s.dir, r.Filepath))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if r.Method == "List" {
		entries, err := file.Readdir(0)
		return listing(entries), err
	}
	info, err := file.Stat()
	return listing{info}, err
}
