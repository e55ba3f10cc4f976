// Package folder receives files from a folder and sends messages to one. The
// file and SFTP transports share it, each through its own FS.
package folder

import (
	"cmp"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/quantity"
)

// ReceiveSettings are the keys that file and SFTP locations have in common.
type ReceiveSettings struct {
	Folder      string            `yaml:"folder" doc:"The folder that files arrive in."`
	Mask        string            `yaml:"mask,omitempty" doc:"Which files to take, with * and ?, in any letter case. Default: *.xml."`
	Poll        quantity.Duration `yaml:"poll,omitempty" doc:"The time between listings of the folder."`
	Settle      quantity.Duration `yaml:"settle,omitempty" doc:"The wait for a file whose format has no end mark, such as CSV. Default: patience."`
	Marker      string            `yaml:"marker,omitempty" doc:"Take a file only once its marker is there: .done for a.csv.done, or *.done for a.done."`
	Patience    quantity.Duration `yaml:"patience,omitempty" doc:"The longest pause allowed to a writer. Default: 1m."`
	Concurrency int               `yaml:"concurrency,omitempty" doc:"The number of files taken at once."`
}

// Check fills in the defaults that every transport shares, and reports faults.
func (s *ReceiveSettings) Check(problems *adapter.Problems) {
	s.Mask = cmp.Or(s.Mask, "*.xml")
	s.Patience = cmp.Or(s.Patience, quantity.Duration(time.Minute))
	if s.Folder == "" {
		problems.Errorf("folder", "folder is missing; name the folder that files arrive in")
	}
	if strings.ContainsAny(s.Mask, `/\`) {
		problems.Errorf("mask", "the mask %q has a path in it; put the path in folder, and a pattern such as *.xml here", s.Mask)
	}
	if strings.ContainsAny(s.Mask, ";|") || strings.Contains(strings.ReplaceAll(s.Mask, " ", ""), ",*") {
		problems.Errorf("mask", "the mask %q looks like a list; a location has one mask, so add a location for each", s.Mask)
	}
	if ending := strings.TrimPrefix(s.Marker, "*"); s.Marker != "" && (ending == "" || strings.ContainsFunc(ending, forbidden)) {
		problems.Errorf("marker", "the marker %q is not the ending of a name; write .done if a.csv is marked by a.csv.done, or \"*.done\" if by a.done", s.Marker)
	} else if s.Marker != "" && s.isMarker(s.Mask) {
		problems.Errorf("marker", "the mask %s finds only markers; give the mask of the files that they mark", s.Mask)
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
	Folder string `yaml:"folder" doc:"The folder to write files in."`
	Name   string `yaml:"name,omitempty" doc:"The file name, with %Macro% and %Property% references. Default: %MessageID%.xml."`
	Mode   Mode   `yaml:"mode,omitempty" enum:"create,overwrite,append" doc:"What to do when the file exists. Default: create, which never overwrites."`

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

// SplitProblems implements adapter.Overwriter.
func (s *SendSettings) SplitProblems(differs func(message.Name) bool) []adapter.Problem {
	if s.Mode != Overwrite || s.template == nil || s.template.TellsApart(differs) {
		return nil
	}
	var problems adapter.Problems
	problems.Errorf("name", "the name %s cannot tell the documents of one interchange apart, so with mode overwrite only the last would be left; "+
		"add %%BTS.InterchangeSequenceNumber%% or %%MessageID%% to it, or use mode append, or give the port a batch", s.Name)
	return problems
}
