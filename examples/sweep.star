"""Runs a script once for each value, as jobs of a Slurm cluster.

    awf run examples/sweep.star --env login1 -C project --id lr -- 'python train.py --lr $VALUE' 0.1 0.01 0.001
    awf run examples/sweep.star --id lr --continue      # after an interruption: find the jobs again

--env names the cluster's login node. Each job is a task there that runs srun, so Slurm decides
when it starts, and it goes on if this machine sleeps or the run is killed. Its key lets a later
attempt find it again, so that only the jobs that failed are submitted anew.
"""

# What each job asks for. Add a partition, GPUs or a time limit here.
SRUN = ["srun", "--ntasks=1", "--cpus-per-task=1"]

# How many jobs are queued or running at once. A host runs 16 of a run's tasks at a time.
IN_FLIGHT = 16

def main(wf):
    if len(wf.args) < 2:
        fail("give a script that reads $VALUE, and one or more values")
    script = wf.args[0]
    values = wf.args[1:]

    def job(value):
        command = SRUN + ["--job-name=%s-%s" % (wf.id, value), "sh", "-c", script]
        result = wf.env.task(command, key = "job " + value, label = value, env = {"VALUE": value}).wait()
        if not result.ok:
            fail("%s: %s\n%s" % (value, result.outcome, result.output))
        return result.output.strip().split("\n")[-1]

    results = wf.each("jobs", values, job, limit = IN_FLIGHT, tolerate = len(values))
    for value, result in zip(values, results):
        print("%s: %s" % (value, result))
    return dict(zip(values, results))
