package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/postroom-io/postroom/internal/builtin"
	"github.com/postroom-io/postroom/internal/config"
)

// addCompletions tells a shell what to offer for the flags and arguments of cmd
// and of those below it. Whatever is not named here gets nothing.
func addCompletions(cmd *cobra.Command) {
	anyFile := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	folder := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	flags := map[string]cobra.CompletionFunc{
		"config":    cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt),
		"schemas":   cobra.FixedCompletions([]string{"xsd"}, cobra.ShellCompDirectiveFilterFileExt),
		"log-level": cobra.FixedCompletions([]string{"debug", "info", "warn", "error"}, cobra.ShellCompDirectiveNoFileComp),
		"location":  configured(locationNames),
		"port":      configured(sendPortNames, receivePortNames),
		"from":      anyFile,
		"save":      anyFile,
		"functions": anyFile,
		"root":      folder,
		"out":       folder,
	}
	switch cmd.Name() {
	case "split", "map", "validate", "run", "import":
		cmd.ValidArgsFunction = anyFile
	case "pack":
		cmd.ValidArgsFunction, flags["out"] = anyFile, anyFile
	case "resume":
		flags["body"] = anyFile
	case "init", "backup", "copy":
		cmd.ValidArgsFunction = folder
	case "start", "stop":
		cmd.ValidArgsFunction = configured(sendPortNames, groupNames, locationNames)
	case "unenlist":
		cmd.ValidArgsFunction = configured(sendPortNames, groupNames)
	case "enable", "disable":
		cmd.ValidArgsFunction = configured(locationNames, receivePortNames)
	}
	for name, complete := range flags {
		_ = cmd.RegisterFlagCompletionFunc(name, complete) // it fails for a flag that this command lacks
	}
	for _, child := range cmd.Commands() {
		addCompletions(child)
	}
}

// configured offers names from the file that --config names, even if it has errors.
func configured(kinds ...func(*config.App) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (names []string, _ cobra.ShellCompDirective) {
		if app, _ := config.Load(cmd.Flag("config").Value.String(), builtin.Parts); app != nil {
			for _, kind := range kinds {
				names = append(names, kind(app)...)
			}
		}
		names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) || name != printable(name) })
		slices.Sort(names)
		return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
	}
}

func sendPortNames(app *config.App) []string {
	return namesOf(app.SendPorts, func(p *config.SendPort) string { return p.Name })
}

func groupNames(app *config.App) []string {
	return namesOf(app.Groups, func(g *config.Group) string { return g.Name })
}

func receivePortNames(app *config.App) []string {
	return namesOf(app.Locations, func(l *config.Location) string { return l.Port })
}

func locationNames(app *config.App) []string { return namesOf(app.Locations, (*config.Location).ID) }

func namesOf[T any](all []T, name func(T) string) (names []string) {
	for _, each := range all {
		names = append(names, name(each))
	}
	return names
}
