package engine

import (
	"context"
	"sync"

	"github.com/awf/awf/envs"
)

// connectionUse knows who needs a connection, so that it can be released before the run ends.
// A released connection is made again by the next call.
type connectionUse struct {
	mu sync.Mutex
	// owner is the innermost body that all calls have come from, or nil if there have been none.
	owner *parent
	// ownerEnded says that owner is an item that has ended.
	ownerEnded bool
	calls      int
	// releaseWanted makes the last call under way release the connection.
	releaseWanted bool
	// released is not nil while the connection is being released, and is closed afterwards.
	released chan struct{}

	// hasAgent says that an agent has its socket on the connection. A message may wake it at any time.
	hasAgent bool
	// tasks holds the tasks that have not been seen to end, by id.
	tasks map[string]taskUse
	// unkeyedEnded counts the tasks without a key that have ended, and that the history still lists.
	unkeyedEnded int
}

// taskUse says what a task needs of its connection.
type taskUse struct {
	// keyed says that the clean-up does not stop the task.
	keyed bool
	// bound says that the task may not work without the connection.
	bound bool
}

// Close lets go of the connection, which all environments of its destination share. The next call
// connects again. Calls under way are not disturbed: the connection is closed when the last has ended.
func (e *Env) Close() { e.conn.release() }

// begin counts a call that comes from within ctx. Unless it fails, the caller must call end.
func (c *connection) begin(ctx context.Context) error {
	caller := c.run.scopeOf(ctx).parent
	first := c.addUser(caller)
	if first && !c.permanent() {
		if err := c.run.slots.take(ctx, caller); err != nil {
			return err
		}
	}

	for {
		c.use.mu.Lock()
		released := c.use.released
		if released == nil {
			c.use.calls++
			c.use.mu.Unlock()
			return nil
		}
		c.use.mu.Unlock()
		select {
		case <-released:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (c *connection) end() {
	c.use.mu.Lock()
	c.use.calls--
	c.unlockAndRelease()
}

// permanent reports whether the connection is that of [Run.Env] or [Run.Local], which no item owns.
func (c *connection) permanent() bool { return c == c.run.env.conn || c == c.run.local.conn }

// addUser notes that a body uses the connection, and reports whether nobody else does.
func (c *connection) addUser(user *parent) (first bool) {
	for item := user.nearestItem(); item != nil; item = item.outer.nearestItem() {
		item.mu.Lock()
		item.connections[c] = true
		item.mu.Unlock()
	}

	u := &c.use
	u.mu.Lock()
	defer u.mu.Unlock()
	// Items of one stage that take turns on a machine share it, or each would have to log in.
	first = u.owner == nil || u.ownerEnded && !user.within(u.owner.outer)
	if first {
		u.owner = user
	}
	for !user.within(u.owner) {
		u.owner = u.owner.outer
	}
	u.ownerEnded = false
	return first
}

// releaseConnections releases those that only an item has used. The item has ended.
func (r *Run) releaseConnections(ctx context.Context, item *parent) {
	cancelled := ctx.Err() != nil
	var releasing sync.WaitGroup
	item.mu.Lock()
	for c := range item.connections {
		releasing.Go(func() { c.releaseIfOwnedBy(item, cancelled) })
	}
	item.mu.Unlock()
	releasing.Wait()
	r.slots.giveBack(item)
}

func (c *connection) releaseIfOwnedBy(item *parent, cancelled bool) {
	u := &c.use
	u.mu.Lock()
	needed := c.permanent() || u.hasAgent
	for _, task := range u.tasks {
		// After a cancellation the clean-up is about to stop the task, which must not take another login.
		needed = needed || task.bound || cancelled && !task.keyed
	}
	if !needed && u.owner.within(item) {
		u.owner = item
		u.ownerEnded = true
		u.releaseWanted = true
	}
	c.unlockAndRelease()
}

// release closes the connection once no call is under way, and forgets who has used it.
func (c *connection) release() {
	c.use.mu.Lock()
	if c.use.calls == 0 {
		c.use.owner = nil
	}
	c.use.releaseWanted = true
	c.unlockAndRelease()
}

// unlockAndRelease unlocks c.use, and then closes the connection if that is wanted and possible.
func (c *connection) unlockAndRelease() {
	u := &c.use
	if !u.releaseWanted || u.calls > 0 {
		u.mu.Unlock()
		return
	}
	u.releaseWanted = false
	if u.released != nil {
		u.mu.Unlock()
		return
	}
	u.released = make(chan struct{})
	u.hasAgent = false
	unkeyedEnded := u.unkeyedEnded
	u.mu.Unlock()

	settled := c.settleTasks(unkeyedEnded)
	c.link.Disconnect()

	u.mu.Lock()
	defer u.mu.Unlock()
	if settled {
		u.unkeyedEnded -= unkeyedEnded
	}
	close(u.released)
	u.released = nil
}

// settleTasks logs that no task is left to stop here, if as many have ended as the history lists.
// That spares the clean-up a connection, which on a cluster is another job.
func (c *connection) settleTasks(ended int) (settled bool) {
	journal := c.run.journal
	logged := journal.maskDestination(c.to)
	journal.read(func(h *history) { settled = ended > 0 && len(h.unkeyedTasks[logged]) == ended })
	if settled {
		journal.note(Event{Type: EventTasksStopped, Destination: &c.to})
	}
	return settled
}

func (u *connectionUse) addAgent() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.hasAgent = true
}

// addTask takes note of a task that was started or found on machine.
func (c *connection) addTask(task envs.Task, machine envs.Info) {
	// A container or a cluster's job may take its tasks with it, and so may a logout, as the task's
	// warning then says. A forwarded SSH agent answers only while the connection lasts.
	bound := c.to.Via != "" || task.Warning != "" || machine.Getenv("SSH_AUTH_SOCK") != ""

	u := &c.use
	u.mu.Lock()
	// A task that is found again comes without its warning.
	u.tasks[task.ID] = taskUse{keyed: task.Key != "", bound: bound || u.tasks[task.ID].bound}
	u.mu.Unlock()
	u.seeTask(task)
}

// seeTask takes note of a task's latest state.
func (u *connectionUse) seeTask(task envs.Task) {
	u.mu.Lock()
	defer u.mu.Unlock()
	use, known := u.tasks[task.ID]
	if !known || task.State != envs.TaskDone {
		return
	}
	delete(u.tasks, task.ID)
	if !use.keyed {
		u.unkeyedEnded++
	}
}
