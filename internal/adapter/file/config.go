// Package file is the transport for folders on a local disk or a mounted share.
package file

import (
	"cmp"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/adapter/folder"
	"github.com/postroom-io/postroom/internal/quantity"
	"github.com/postroom-io/postroom/internal/winpath"
)

const transport = "FILE"

// ReceiveConfig is a receive location's file section.
type ReceiveConfig struct {
	folder.ReceiveSettings `yaml:",inline"`

	application string
}

// Prepare implements adapter.Config.
func (c *ReceiveConfig) Prepare(setup adapter.Setup) []adapter.Problem {
	var problems adapter.Problems
	c.Folder, c.application = resolve(c.Folder, setup, &problems), setup.Dir
	c.Poll = cmp.Or(c.Poll, quantity.Duration(time.Second))
	c.Concurrency = cmp.Or(c.Concurrency, 256)
	c.Check(&problems)
	return problems
}

// Transport implements adapter.Config.
func (*ReceiveConfig) Transport() string { return transport }

// Address implements adapter.Config.
func (c *ReceiveConfig) Address() string { return filepath.Join(c.Folder, c.Mask) }

// SendConfig is a send port's file section.
type SendConfig struct {
	folder.SendSettings `yaml:",inline"`

	application string
}

// Prepare implements adapter.Config.
func (c *SendConfig) Prepare(setup adapter.Setup) []adapter.Problem {
	var problems adapter.Problems
	c.Folder, c.application = resolve(c.Folder, setup, &problems), setup.Dir
	c.Check(setup, &problems)
	return problems
}

// Transport implements adapter.Config.
func (*SendConfig) Transport() string { return transport }

// Address implements adapter.Config.
func (c *SendConfig) Address() string { return filepath.Join(c.Folder, c.Name) }

// resolve refuses the paths that would quietly become an odd folder within the application's.
func resolve(path string, setup adapter.Setup, problems *adapter.Problems) string {
	if runtime.GOOS != "windows" && (strings.Contains(path, `\`) || strings.Index(path, ":/") == 1) {
		problems.Errorf("folder", "%s is a Windows path; give a path on this system, with forward slashes", path)
	} else if err := winpath.CheckRoot(path); err != nil {
		problems.Errorf("folder", "%v", err)
	}
	path = setup.Path(path)
	// Windows drops the dots and spaces that end a path, but not once a file's name follows.
	if full, err := filepath.Abs(path); err == nil && path != "" && runtime.GOOS == "windows" {
		return full
	}
	return path
}
