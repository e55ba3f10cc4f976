// Package folder receives files from a folder and sends messages to one. The
// file and SFTP transports share it, each through its own FS.
package folder

import (
	"cmp"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
)

// ReceiveSettings are the keys that file and SFTP locations have in common.
type ReceiveSettings struct {
	Folder string `yaml:"folder"`
	// Mask picks files by name, with * and ?, in any letter case.
	Mask string `yaml:"mask,omitempty"`
	// Poll is the time between listings of the folder.
	Poll adapter.Duration `yaml:"poll,omitempty"`
	// Settle is how long a file must be still when nothing in it shows that
	// it is whole. Unset, it depends on whether writers can be seen.
	Settle adapter.Duration `yaml:"settle,omitempty"`
	// Patience is the longest pause allowed to a writer.
	Patience adapter.Duration `yaml:"patience,omitempty"`
	// Concurrency is the number of files taken at once.
	Concurrency int `yaml:"concurrency,omitempty"`
}

// Check fills in the defaults that every transport shares, and reports faults.
func (s *ReceiveSettings) Check(problems *adapter.Problems) {
	s.Mask = cmp.Or(s.Mask, "*.xml")
	s.Patience = cmp.Or(s.Patience, adapter.Duration(time.Minute))
	if s.Folder == "" {
		problems.Errorf("folder", "folder is missing; name the folder that files arrive in")
	}
	if strings.ContainsAny(s.Mask, `/\`) {
		problems.Errorf("mask", "the mask %q has a path in it; put the path in folder, and a pattern such as *.xml here", s.Mask)
	}
	if strings.ContainsAny(s.Mask, ";|") || strings.Contains(strings.ReplaceAll(s.Mask, " ", ""), ",*") {
		problems.Errorf("mask", "the mask %q looks like a list; a location has one mask, so add a location for each", s.Mask)
	}
	if s.Concurrency < 1 {
		problems.Errorf("concurrency", "concurrency must be at least 1")
	}
}

// Mode says what happens when a file of the same name exists.
type Mode string

// BizTalk's three copy modes.
const (
	CreateNew Mode = "create"
	Overwrite Mode = "overwrite"
	Append    Mode = "append"
)

// SendSettings are the keys that file and SFTP send ports have in common.
type SendSettings struct {
	Folder string `yaml:"folder"`
	// Name is the file's name, with macros and properties between percent signs.
	Name string `yaml:"name,omitempty"`
	Mode Mode   `yaml:"mode,omitempty"`

	template *adapter.Template
}

// Check fills in the defaults and reports faults.
func (s *SendSettings) Check(setup adapter.Setup, problems *adapter.Problems) {
	s.Name = cmp.Or(s.Name, "%MessageID%.xml")
	s.Mode = cmp.Or(s.Mode, CreateNew)
	if s.Folder == "" {
		problems.Errorf("folder", "folder is missing; name the folder to write files in")
	}
	if s.Mode != CreateNew && s.Mode != Overwrite && s.Mode != Append {
		problems.Errorf("mode", "mode is %q; it must be create, overwrite or append", s.Mode)
	}
	var err error
	if s.template, err = adapter.ParseTemplate(s.Name, setup); err != nil {
		problems.Errorf("name", "%v", err)
	} else if strings.ContainsFunc(s.template.Literal(), forbidden) || strings.Trim(s.Name, ". ") == "" {
		problems.Errorf("name", `%q cannot be a file's name; put any path in folder, and use none of %s`, s.Name, forbiddenCharacters)
	}
}
