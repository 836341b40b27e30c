package upload

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"time"

	"github.com/pkg/sftp"
)

// The pauses between tries at a file, which a virus scanner may hold for a moment.
const (
	firstPause = 50 * time.Millisecond
	lastPause  = 3200 * time.Millisecond
)

// Place makes sure that a Windows host has the program content at file, and reports whether it had to
// send it. It writes draft, reads that back and renames it, so file is never incomplete. Nor is file ever
// written over: if it differs it is removed, which Windows refuses while it runs, and then it stays.
func Place(
	ctx context.Context, client *sftp.Client, file, draft string, content []byte, progress func(sent int64),
) (sent bool, err error) {
	err = compare(client, file, content)
	if err == nil {
		return false, nil
	}
	if errors.Is(err, errDiffers) && client.Remove(file) != nil {
		return false, nil
	}

	if err := client.MkdirAll(path.Dir(file)); err != nil {
		return false, fmt.Errorf("cannot make %s: %w", path.Dir(file), err)
	}
	defer client.Remove(draft) // It is there unless it has been renamed.
	source := WithProgress(bytes.NewReader(content), progress)
	if err := writeFile(client, draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, source); err != nil {
		return false, fmt.Errorf("cannot write %s: %w", draft, err)
	}
	if err := retry(ctx, func() error { return compare(client, draft, content) }); err != nil {
		return false, fmt.Errorf("cannot verify %s: %w", draft, err)
	}
	if err := retry(ctx, func() error { return renameUnlessTaken(client, draft, file) }); err != nil {
		return false, fmt.Errorf("cannot rename %s: %w", draft, err)
	}
	return true, nil
}

// Remove removes a file from a Windows host, where a program that has just ended is held for a moment.
func Remove(ctx context.Context, client *sftp.Client, file string) error {
	return retry(ctx, func() error { return client.Remove(file) })
}

var errDiffers = errors.New("it differs from what was sent")

// compare returns nil if file holds content, and errDiffers if it holds something else.
func compare(client *sftp.Client, file string, content []byte) error {
	info, err := client.Stat(file)
	if err != nil {
		return err
	}
	if info.Size() != int64(len(content)) {
		return errDiffers
	}
	f, err := client.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	digest := sha256.New()
	if _, err := f.WriteTo(digest); err != nil {
		return err
	}
	if [sha256.Size]byte(digest.Sum(nil)) != sha256.Sum256(content) {
		return errDiffers
	}
	return nil
}

// renameUnlessTaken leaves draft as it is if another client has put its own at file meanwhile.
func renameUnlessTaken(client *sftp.Client, draft, file string) error {
	if _, err := client.Stat(file); err == nil {
		return nil
	}
	return client.Rename(draft, file)
}

// retry repeats step for some seconds while the server refuses it.
func retry(ctx context.Context, step func() error) error {
	for pause := firstPause; ; pause *= 2 {
		err := step()
		_, failed := errors.AsType[*sftp.StatusError](err)
		refused := failed || errors.Is(err, os.ErrPermission)
		if !refused || pause > lastPause {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}
