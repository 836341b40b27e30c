package envs

import (
	"context"
	"fmt"
	"path"
)

// maxLinks is how many symbolic links in a row are followed, as on Linux.
const maxLinks = 40

// rootTarget returns the path that a copy of a single file would replace. As Write does, it
// follows links, even to a file that does not exist, and refuses all but a regular file.
func (c *copier) rootTarget(ctx context.Context) (string, error) {
	target := c.to.root
	for range maxLinks {
		info, err := c.to.Stat(ctx, target, StatOptions{})
		if KindOf(err) == ErrNotFound {
			return target, nil
		}
		if err != nil {
			return "", err
		}

		switch info.Kind() {
		case KindFile:
			return target, nil
		case KindDir:
			return "", &Error{Kind: ErrIsDirectory, Op: "copy to", Path: target}
		case KindSymlink:
			target = linkDestination(target, info.Target)
		default:
			return "", invalidDestination(target, fmt.Sprintf("is a %s, not a regular file", info.Kind()))
		}
	}
	return "", invalidDestination(c.to.root, "too many links")
}

// linkDestination returns where a link that holds target leads. It does not clean the
// path, which would change the meaning of ".." after another link.
func linkDestination(link, target string) string {
	if path.IsAbs(target) {
		return target
	}
	dir, _ := path.Split(link)
	return dir + target
}

// makeWritable gives its owner full access to dir, until restore is called. It ignores
// failures, because the write that follows reports them better.
func (s side) makeWritable(ctx context.Context, dir string) (restore func()) {
	info, err := s.Stat(ctx, dir, StatOptions{})
	if err != nil || info.Mode&0o700 == 0o700 {
		return func() {}
	}
	if err := s.Chmod(ctx, dir, info.Mode|0o700); err != nil {
		return func() {}
	}
	return func() { _ = s.Chmod(ctx, dir, info.Mode) }
}
