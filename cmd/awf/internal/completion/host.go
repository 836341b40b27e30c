package completion

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/held"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/targets"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport"
)

const (
	// hostLimit is how long a host gets to give its names, while the user's shell is frozen.
	hostLimit = time.Second
	// parallelStats is how many symbolic links are followed at once.
	parallelStats = 64
)

// commandLine is what the words before the cursor's have said.
type commandLine struct {
	command string
	args    []string
	// options holds the connection flags, which tell held connections apart.
	options transport.Options
}

func parseCommandLine(call *cli.Call, words []string) commandLine {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	dialer := connection.Flags(flags)
	command, args := call.App.Scan(words, func(name, value string) {
		_ = flags.Set(name, value) // This fails for the command's own flags, which do not matter here.
	})
	return commandLine{command: command, args: args, options: dialer.Resolve(call).Transport}
}

// lister returns some names of a machine's.
type lister func(context.Context, envs.ExecutionEnv) ([]string, error)

// ask returns, sorted, the names that list finds over a held connection to target. After
// any failure it returns none, since a shell would take a part of them for all.
func (l commandLine) ask(ctx context.Context, target string, list lister) (names []string) {
	ctx, cancel := context.WithTimeout(ctx, hostLimit)
	defer cancel()
	err := held.UseExisting(ctx, target, l.options, func(env envs.ExecutionEnv) (err error) {
		names, err = list(ctx, env)
		return err
	})
	if err != nil || ctx.Err() != nil {
		return nil
	}
	// A name that could control the terminal, or break the answer's lines, is not offered.
	names = slices.DeleteFunc(names, func(name string) bool { return text.Escape(name) != name })
	slices.Sort(names)
	return slices.Compact(names)
}

// splitLocation returns the parts of a TARGET:PATH word. It reports false for a local path.
func (l commandLine) splitLocation(word string) (target, file string, ok bool) {
	if target, file, ok := targets.SplitNestedAlias(word, l.options.ConfigFile); ok {
		return target, file, true
	}
	target, file = targets.SplitLocation(word)
	return target, file, file != word
}

// paths returns the words that the TARGET:PATH word typed may become.
func (l commandLine) paths(ctx context.Context, typed string) []string {
	target, file, _ := l.splitLocation(typed)
	if typed != target+":"+file {
		return nil // It is a URL, whose path has an encoding of its own.
	}
	return l.ask(ctx, target, func(ctx context.Context, env envs.ExecutionEnv) ([]string, error) {
		dir, start := path.Split(file)
		words, err := entries(ctx, env, dir, start)
		for i, name := range words {
			words[i] = target + ":" + dir + name
		}
		return words, err
	})
}

// entries returns the names in dir that begin with start, with a slash after each
// directory's. As in a shell, a hidden one needs its dot to be typed.
func entries(ctx context.Context, env envs.Files, dir, start string) ([]string, error) {
	var files []envs.FileInfo
	for file, err := range env.ReadDir(ctx, dir+".") {
		if err != nil {
			return nil, err
		}
		hidden := start == "" && strings.HasPrefix(file.Name, ".")
		meansHome := dir == "" && strings.HasPrefix(file.Name, "~")
		if strings.HasPrefix(file.Name, start) && !hidden && !meansHome {
			files = append(files, file)
		}
	}

	names := make([]string, len(files))
	var stats errgroup.Group
	stats.SetLimit(parallelStats)
	for i, file := range files {
		names[i] = file.Name
		if file.Mode.IsDir() {
			names[i] += "/"
		}
		if file.Target == "" {
			continue
		}
		stats.Go(func() error {
			followed, err := env.Stat(ctx, dir+file.Name, envs.StatOptions{Follow: true})
			if err == nil && followed.Mode.IsDir() {
				names[i] += "/"
			}
			return nil // A broken link is offered as a file.
		})
	}
	return names, stats.Wait()
}

// tasks returns the names of the tasks that the command can work on. A task goes by its
// label, unless it has none that fits on a command line or an id is being typed.
func (l commandLine) tasks(ctx context.Context, typed string) []string {
	if len(l.args) == 0 {
		return nil
	}
	return l.ask(ctx, l.args[0], func(ctx context.Context, env envs.ExecutionEnv) (names []string, err error) {
		tasks, err := env.ListTasks(ctx, "")
		for _, task := range tasks {
			if !l.takes(task) {
				continue
			}
			if isPlainWord(task.Label) {
				names = append(names, task.Label)
			}
			wantsID := !isPlainWord(task.Label) || strings.HasPrefix(typed, "b_")
			if wantsID && l.command != "shell" && isPlainWord(task.ID) {
				names = append(names, task.ID)
			}
		}
		return names, err
	})
}

// takes reports whether the command has a use for task.
func (l commandLine) takes(task envs.Task) bool {
	attachable := task.Terminal && task.State != envs.TaskDone
	switch l.command {
	case "shell":
		return attachable && task.Key == "shell:"+task.Label
	case "task attach":
		return attachable
	}
	return true
}

// isPlainWord reports whether name can be offered as a whole word. It must not look like a
// flag, a home directory or the line that asks for files.
func isPlainWord(name string) bool {
	return name != "" && !strings.ContainsAny(name[:1], "-~<") && text.Escape(name) == name
}
