"""Surveys a machine: what it is, how much room it has, and what is installed.

    awf run examples/tour.star
    awf run examples/tour.star --env user@host -- git docker psql

It writes only in a temporary directory, which it removes.
"""

USUAL_PROGRAMS = ["cc", "curl", "docker", "git", "go", "make", "node", "python3"]

def main(wf):
    box = wf.env
    wf.log("Surveying %s as %s" % (box.hostname, box.user))
    report = {
        "host": box.hostname,
        "platform": box.os + "/" + box.arch,
        "kernel": box.exec(["uname", "-r"]).stdout.strip(),
        "cpus": int(box.exec("getconf _NPROCESSORS_ONLN || nproc").stdout.strip()),
        "home_free_mib": free_mib(box, box.home),
        "programs": {name: locate(box, name) for name in wf.args or USUAL_PROGRAMS},
    }

    wf.log("Trying out a temporary directory")
    scratch = box.exec(["mktemp", "-d", box.tmp + "/awf-tour.XXXXXX"]).stdout.strip()

    # Starlark has no try: wf.catch makes a failure a value, so the clean-up runs.
    trial = wf.catch(lambda: runs_scripts(wf, scratch))
    box.remove(scratch, recursive = True)
    report["tmp_runs_scripts"] = trial.ok
    if not trial.ok:
        wf.log(trial.error.message)
    return report

def free_mib(box, path):
    figures = box.exec(["df", "-Pk", path]).stdout.splitlines()[1].split()
    capacity = [i for i, figure in enumerate(figures) if figure.endswith("%")][0]
    return int(figures[capacity - 1]) // 1024

def locate(box, program):
    # A list is passed on word for word, so the name needs no quoting.
    found = box.exec(["sh", "-c", 'command -v "$1"', "sh", program], check = False)
    return found.stdout.strip() if found.ok else None

def runs_scripts(wf, scratch):
    """Fails where the disk is full or mounted noexec, as many installers would."""
    here = wf.open(wf.env.target, cwd = scratch)
    here.write("shout", "#!/bin/sh\ntr a-z A-Z > shouted\n", mode = 0o700)
    here.exec(["./shout"], stdin = "hello", timeout = "30s")
    if here.read("shouted") != "HELLO":
        fail("the script's output is wrong")
    wf.log("Made " + ", ".join(["%s (%d bytes)" % (f.name, f.size) for f in here.list()]))
