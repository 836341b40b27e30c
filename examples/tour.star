"""Surveys a machine: what it is, how much room it has, and what is installed.

    awf run examples/tour.star
    awf run examples/tour.star --env user@host -- git docker psql

It writes only in a temporary directory, which it removes.
"""

USUAL_PROGRAMS = ["cc", "curl", "docker", "git", "go", "make", "node", "python3"]

def main(wf):
    box = wf.env
    wf.log("Surveying %s as %s" % (box.hostname, box.user))
    system = WINDOWS if box.os == "windows" else POSIX
    report = {
        "host": box.hostname,
        "platform": box.os + "/" + box.arch,
        "kernel": box.exec(system["kernel"]).stdout.strip(),
        "cpus": int(box.exec(system["cpus"]).stdout.strip()),
        "home_free_mib": system["free_mib"](box, box.home),
        "programs": {name: system["locate"](box, name) for name in wf.args or USUAL_PROGRAMS},
    }

    wf.log("Trying out a temporary directory")
    scratch = box.temp_dir(prefix = "awf-tour.")

    # Starlark has no try: wf.catch makes a failure a value, so the clean-up runs.
    trial = wf.catch(lambda: runs_scripts(wf, system, scratch))
    box.remove(scratch, recursive = True)
    report["tmp_runs_scripts"] = trial.ok
    if not trial.ok:
        wf.log(trial.error.message)
    return report

def free_mib(box, path):
    figures = box.exec(["df", "-Pk", path]).stdout.splitlines()[1].split()
    capacity = [i for i, figure in enumerate(figures) if figure.endswith("%")][0]
    return int(figures[capacity - 1]) // 1024

def windows_free_mib(box, path):
    # The listing's last number is the free space, whatever the language.
    words = box.exec(["cmd", "/c", "dir", "/a", "/-c"], cwd = path).stdout.split()
    return int([word for word in words if word.isdigit()][-1]) // (1024 * 1024)

def locate(box, program):
    # A list is passed on word for word, so the name needs no quoting.
    found = box.exec(["sh", "-c", 'command -v "$1"', "sh", program], check = False)
    return found.stdout.strip() if found.ok else None

def windows_locate(box, program):
    variables = {name.upper(): value for name, value in box.environ.items()}
    for directory in variables.get("PATH", "").split(";"):
        for suffix in [".exe", ".cmd"]:
            path = directory.rstrip("\\") + "\\" + program + suffix
            if directory and box.exists(path):
                return path
    return None

def runs_scripts(wf, system, scratch):
    """Fails where the disk is full or mounted noexec, as many installers would."""
    here = wf.open(wf.env.target, cwd = scratch)
    name, script = system["script"]
    here.write(name, script, mode = 0o700)
    here.exec(["./" + name], stdin = "hello\n", timeout = "30s")
    if here.read("heard").strip() != "hello":
        fail("the script's output is wrong")
    wf.log("Made " + ", ".join(["%s (%d bytes)" % (f.name, f.size) for f in here.list()]))

POSIX = {
    "kernel": ["uname", "-r"],
    "cpus": "getconf _NPROCESSORS_ONLN || nproc",
    "free_mib": free_mib,
    "locate": locate,
    "script": ("listen", "#!/bin/sh\ncat > heard\n"),
}

WINDOWS = {
    "kernel": ["cmd", "/c", "ver"],
    "cpus": ["cmd", "/c", "echo", "%NUMBER_OF_PROCESSORS%"],
    "free_mib": windows_free_mib,
    "locate": windows_locate,
    "script": ("listen.cmd", "@set /p word=\r\n@echo %word%> heard\r\n"),
}
