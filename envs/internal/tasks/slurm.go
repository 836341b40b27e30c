//go:build unix

package tasks

import "github.com/awf/awf/envs"

// SlurmWarning returns a warning if this process is part of a Slurm job; otherwise "". Depending on
// the cluster, the job's end kills a task, or leaves it running on resources that are no longer its own.
func SlurmWarning(info envs.Info) string {
	job := info.Getenv("SLURM_JOB_ID")
	if job == "" || info.Getenv("SLURMD_NODENAME") == "" {
		return ""
	}
	return "Slurm job " + job + " will not wait for this task, which is then killed or left without an allocation; " +
		"start the task on the login node and let it run srun, as in: awf task start LOGIN -- srun COMMAND"
}
