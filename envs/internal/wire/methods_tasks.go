package wire

import (
	"time"

	"github.com/awf/awf/envs"
)

// The methods on tasks. The Path of a request is a task's id.
var (
	StartTask     = Method[envs.TaskSpec, envs.Task]{Name: "start task", NeedsCleanup: true}
	ListTasks     = Method[string, None]{Name: "list tasks"} // pages of envs.Task
	TaskOutput    = Method[OnPath[envs.TaskOutputOptions], envs.TaskSnapshot]{Name: "task"}
	TaskInput     = Method[OnPath[envs.TaskInput], None]{Name: "feed task"}
	ResizeTask    = Method[OnPath[envs.TerminalSize], None]{Name: "resize task"}
	AttachTask    = Method[OnPath[envs.TerminalSize], envs.TaskScreen]{Name: "attach to task"}
	StopTask      = Method[OnPath[None], envs.Task]{Name: "stop task"}
	DiscardTask   = Method[OnPath[envs.DiscardTaskOptions], None]{Name: "discard task"}
	PruneTasks    = Method[time.Duration, int]{Name: "prune tasks"}
	Notifications = Method[string, []envs.TaskSnapshot]{Name: "notifications"}
	Acknowledge   = Method[OnPath[None], None]{Name: "acknowledge"}
	Helper        = Method[None, string]{Name: "helper"}

	// ReadTask sends offsets as values, each with the output there as its payload.
	ReadTask = Method[OnPath[envs.ReadTaskOptions], envs.Task]{Name: "read task"}
)
