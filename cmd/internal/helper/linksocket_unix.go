//go:build unix

package helper

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/internal/unixsock"
)

const (
	// A worker's directory is named linkDirPrefix, its process id, a dash and a random word.
	linkDirPrefix = "awf-link-"
	socketName    = "socket"
	agentName     = "agent"
	agentVariable = "SSH_AUTH_SOCK"
	// repairEvery is how often a worker checks that nothing has removed its socket.
	repairEvery = time.Second
)

// linkSocket is where a resumable worker takes new links. It is in a private directory
// under the temporary one: a home may be on NFS, and XDG_RUNTIME_DIR goes at logout.
type linkSocket struct {
	dir      string
	listener *net.UnixListener

	mu sync.Mutex
	// agent is the forwarded agent's socket for the current link, or empty if there is none.
	agent string
}

// listenForLinks makes the socket. If an agent is forwarded, it points SSH_AUTH_SOCK at a
// symbolic link beside the socket, which follows the agent from link to link.
func listenForLinks() (s *linkSocket, err error) {
	name := fmt.Sprintf("%s%d-%s", linkDirPrefix, os.Getpid(), strings.ToLower(rand.Text()[:12]))
	for _, parent := range []string{os.TempDir(), "/tmp", "/var/tmp", "/dev/shm"} {
		if !filepath.IsAbs(parent) {
			continue
		}
		s = &linkSocket{dir: filepath.Join(parent, name), agent: os.Getenv(agentVariable)}
		if err = s.create(); err == nil {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	if agentLink := filepath.Join(s.dir, agentName); s.agent != "" && len(agentLink) <= unixsock.MaxPath {
		_ = os.Setenv(agentVariable, agentLink) // The name and the value are valid.
	}
	return s, nil
}

func (s *linkSocket) path() string { return filepath.Join(s.dir, socketName) }

// create makes whatever is missing of the directory and its contents.
func (s *linkSocket) create() error {
	if err := os.Mkdir(s.dir, 0o700); err != nil && !isOwnDir(s.dir) {
		return err
	}
	listener, err := unixsock.Listen(s.path())
	if err != nil {
		os.RemoveAll(s.dir)
		return err
	}
	s.listener = listener
	s.linkAgent()
	return nil
}

// isOwnDir reports whether path is a private directory of this user's, and not a link to one.
func isOwnDir(path string) bool {
	info, err := os.Lstat(path)
	if err != nil || !info.IsDir() || info.Mode().Perm()&0o077 != 0 {
		return false
	}
	return int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}

func (s *linkSocket) setAgent(path string) {
	s.mu.Lock()
	s.agent = path
	s.mu.Unlock()
	s.linkAgent()
}

// linkAgent replaces the agent's link atomically. If that fails, commands find no agent.
func (s *linkSocket) linkAgent() {
	s.mu.Lock()
	defer s.mu.Unlock()
	link := filepath.Join(s.dir, agentName)
	if s.agent != "" && isOwnDir(s.dir) && os.Symlink(s.agent, link+".new") == nil {
		_ = os.Rename(link+".new", link)
	}
}

// serve gives stream the links that come to the socket, until closeSocket is called. That
// also removes the directory, and releases whoever waits for the worker's end.
func (s *linkSocket) serve(stream *resume.Server) (closeSocket func()) {
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { sweepLinkDirs(ctx, filepath.Dir(s.dir)) })
	running.Go(func() {
		for ctx.Err() == nil {
			listener := s.listener
			running.Go(func() {
				unixsock.Accept(ctx, listener, func(conn net.Conn) { s.answer(ctx, conn.(*net.UnixConn), stream) })
			})
			s.awaitReplacement(ctx)
			listener.Close()
		}
		s.listener.Close()
		if isOwnDir(s.dir) {
			os.RemoveAll(s.dir)
		}
	})
	return func() {
		stop()
		running.Wait()
	}
}

// awaitReplacement returns when ctx is done, or once it has made a new socket because a
// cleaner of temporary files has removed the old one.
func (s *linkSocket) awaitReplacement(ctx context.Context) {
	ticker := time.NewTicker(repairEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		if _, err := os.Lstat(s.path()); err != nil && s.create() == nil {
			return
		}
		if _, err := os.Lstat(filepath.Join(s.dir, agentName)); err != nil {
			s.linkAgent()
		}
	}
}

// sweepLinkDirs removes the directories that killed workers have left in parent.
func sweepLinkDirs(ctx context.Context, parent string) {
	entries, _ := os.ReadDir(parent) // A directory that cannot be listed is not swept.
	for _, entry := range entries {
		dir := filepath.Join(parent, entry.Name())
		if !strings.HasPrefix(entry.Name(), linkDirPrefix) || workerMayLive(dir) || !isOwnDir(dir) {
			continue
		}
		// The process id means nothing if the worker is in another container.
		conn, err := unixsock.Dial(ctx, filepath.Join(dir, socketName))
		if err == nil {
			conn.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, os.ErrNotExist) {
			os.RemoveAll(dir)
		}
	}
}

// workerMayLive reports whether this user has a process with the id in a directory's name.
func workerMayLive(dir string) bool {
	var pid int
	_, err := fmt.Sscanf(filepath.Base(dir), linkDirPrefix+"%d-", &pid)
	return err == nil && pid > 0 && syscall.Kill(pid, 0) == nil
}
