package copyview

import (
	"context"
	"fmt"
	"sync"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/internal/text"
)

// occupyTerminal keeps what an outage brings, its notices and a login's prompts, apart
// from the progress bar, until leave is called.
func (j *Job) occupyTerminal(places ...envs.Location) (leave func()) {
	j.bar = cli.NewBar(j.Stderr, "") // This bar is never drawn, and only passes lines on.
	if j.Target != "" {
		return func() {} // The terminal belongs to the list as a whole.
	}
	j.keyboard = cli.ShareKeyboard(j.lend)

	links := map[*resume.Monitor]string{}
	for _, place := range places {
		if link := resume.MonitorOf(place.Env); link != nil {
			links[link] = machine(place)
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var following sync.WaitGroup
	for link, name := range links {
		unmute := link.Mute()
		following.Go(func() {
			defer unmute()
			defer j.watch.setLinkDown(name, false)
			link.Follow(ctx, func(status resume.Status) { j.notice(name, status) })
		})
	}
	return func() {
		cancel()
		following.Wait()
		j.keyboard.Close()
	}
}

// notice prints a link's status above the bar, or keeps it until a prompt has ended.
func (j *Job) notice(name string, status resume.Status) {
	j.watch.setLinkDown(name, status.Down)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.notices += fmt.Sprintf("awf: %s: %s\n", text.Escape(name), status)
	j.printNotices()
}

// printNotices needs mu.
func (j *Job) printNotices() {
	if !j.lent && j.notices != "" {
		fmt.Fprint(j.bar, j.notices)
		j.notices = ""
	}
}

// lend takes the bar away until takeBack is called.
func (j *Job) lend() (takeBack func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lent = true
	j.bar.Close()
	return func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.lent = false
		j.printNotices()
	}
}
