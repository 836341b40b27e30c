package runhost

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/launch"
	"github.com/awf/awf/engine"
	"github.com/awf/awf/engine/script"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
)

// workflowDir is where a host keeps the workflows that it was sent, relative to the home directory.
const workflowDir = ".awf/workflows"

// start does awf run wherever the run is, or is to be.
func (r *request) start(ctx context.Context, local cli.Action) error {
	if r.on == here {
		if err := r.flags.Set("detach", "true"); err != nil {
			return err
		}
	}
	if len(r.call.Args) != 1 {
		return local(ctx, r.call)
	}
	file := r.call.Args[0]
	workflow := launch.WorkflowName(file)
	p, err := r.earlierPointer(workflow)
	if err != nil {
		return cli.Exit(cli.ExitUsage, err)
	}
	if p == nil && (r.on == "" || r.on == here) {
		return local(ctx, r.call)
	}
	if p != nil {
		r.passed = append(r.passed, "--id="+p.id)
	}

	sources, err := readSources(file)
	if err != nil {
		return cli.Exit(cli.ExitUsage, err)
	}
	to := r.address(p)
	// The engine outlives this login, so it must not come to depend on the user's agent.
	r.dialer.Options.SSHOptions = slices.Concat([]string{"ForwardAgent=no"}, r.dialer.Options.SSHOptions)
	h, err := connect(ctx, r.call, r.dialer, to, false)
	if err != nil {
		return r.unreachable(err)
	}
	defer h.env.Close()
	if err := h.sendWorkers(ctx); err != nil {
		return err
	}
	sent, err := h.sendWorkflow(ctx, sources)
	if err != nil {
		return err
	}

	var printed bytes.Buffer
	command := h.command(r.name, slices.Concat(r.passed, []string{sent, "--"}, r.call.Rest)...)
	code, err := h.relay(ctx, command, cli.Streams{Stdout: &printed, Stderr: r.call.Stderr}, true)
	if err != nil {
		return r.unreachable(hint.With(err, "the run may have started; see awf runs --on %s", h.Target))
	}
	if code != cli.ExitSuccess {
		r.explainIfGone(ctx, h, p)
	}
	started := pointer{address: h.address, Created: time.Now(), workflow: workflow, id: startedID(workflow, &printed)}
	if p != nil {
		started.Created = p.Created
	}
	if started.id != "" {
		if err := started.save(r.root); err != nil {
			r.call.App.Report(r.call.Stderr, hint.With(fmt.Errorf("warning: cannot note where the run is: %w", err),
				"give --on %s to each command about it", h.Target))
		}
	}
	stdout := &lineWriter{to: r.call.Stdout}
	_, err = printed.WriteTo(stdout)
	err = errors.Join(err, stdout.flush())
	return cli.Exit(max(code, cli.ExitCode(err)), err)
}

// earlierPointer returns the pointer of the run that is to be continued, if it has one.
// It refuses the name of a run on another machine, since one would hide the other.
func (r *request) earlierPointer(workflow string) (*pointer, error) {
	id := r.value("id")
	continues := r.value("continue") == "true" || r.value("from-stage") != ""
	if id == "" && !continues {
		return nil, nil
	}
	name := workflow + "/" + id
	p, err := findPointer(r.root, name)
	record, noRecord := engine.FindRecord(r.root, name)
	isHere := noRecord == nil
	elsewhere := ""
	switch {
	case r.on == here && isHere:
		return nil, nil // A host may share the directory that holds the pointer.
	case err != nil && r.on == "":
		return nil, err
	case err != nil:
		return nil, nil // The user has named the host, so the pointer is replaced.
	case p != nil && continues && (r.on == "" || r.on == p.Target):
		return p, nil
	case p != nil && r.on != p.Target:
		name, elsewhere = p.name(), p.Target
	case p == nil && r.on != "" && isHere:
		name, elsewhere = record.Name(), "this machine"
	}
	if elsewhere == "" {
		return nil, nil
	}
	return nil, hint.With(fmt.Errorf("the run %s is on %s", name, elsewhere),
		"a run stays where it began: go on with it by --continue without --on, or choose another --id")
}

// startedID returns the id of the run that awf run --detach has printed, or "".
func startedID(workflow string, printed *bytes.Buffer) string {
	var summary struct{ ID string }
	if json.Unmarshal(printed.Bytes(), &summary) != nil {
		id, found := strings.CutPrefix(strings.TrimSpace(printed.String()), workflow+"/")
		if found {
			summary.ID = id
		}
	}
	if strings.Contains(summary.ID, "/") { // It becomes the name of a file.
		return ""
	}
	return summary.ID
}

// sources is a workflow's file and those that it loads.
type sources struct {
	main string
	// contents is keyed by absolute paths, of which main is one.
	contents map[string][]byte
}

func readSources(file string) (sources, error) {
	s := sources{contents: map[string][]byte{}}
	if err := launch.CheckRereadable(file); err != nil {
		return s, err
	}
	if _, err := script.Load(file); err != nil {
		return s, err
	}
	files, err := script.Files(file)
	if err != nil {
		return s, err
	}
	for _, name := range files {
		absolute, err := filepath.Abs(name)
		if err != nil {
			return s, err
		}
		absolute = filepath.ToSlash(absolute)
		if s.contents[absolute], err = os.ReadFile(name); err != nil {
			return s, err
		}
		if name == file {
			s.main = absolute
		}
	}
	return s, nil
}

// sendWorkflow copies the sources to the host, and returns the path of the main one there. Each version
// has a directory of its own, so that no run sees its files change. In that they keep their whole paths.
func (h *host) sendWorkflow(ctx context.Context, s sources) (string, error) {
	digest := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(s.contents)) {
		fmt.Fprintf(digest, "%q %q\n", name, s.contents[name])
	}
	home := h.env.Info().Home
	dir := fmt.Sprintf("%s/%x", workflowDir, digest.Sum(nil)[:8])
	// A mode does not apply to parents, so each level is made in turn.
	private := envs.MkdirOptions{Recursive: true, Mode: 0o700}
	for _, level := range []string{path.Dir(workflowDir), workflowDir, dir} {
		if err := h.env.Mkdir(ctx, path.Join(home, level), private); err != nil {
			return "", err
		}
	}
	for name, content := range s.contents {
		if err := h.write(ctx, path.Join(home, dir, name), content); err != nil {
			return "", err
		}
	}
	return path.Join(dir, s.main), nil
}
