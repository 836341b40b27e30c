"""Builds and tests this directory on another machine.

    awf run examples/build.star --env builder -- 'make -j8' 'make test'

The commands run as background tasks. If the connection or this machine goes away,
they go on, and --continue finds them again.
"""

def main(wf):
    commands = wf.args or ["make", "make test"]
    build_dir = "awf-builds/" + wf.local.cwd.rpartition("/")[2]

    # What git ignores is neither sent nor deleted, so builds stay incremental.
    wf.stage("upload", lambda: wf.copy(wf.local, ".", wf.env, build_dir, gitignore = True, delete = True))

    def step(command):
        ended = wf.env.task(command, key = command, cwd = build_dir).wait()
        if not ended.ok:
            wf.log(ended.output)
            fail("%s: %s" % (command, ended.reason or "exit code %d" % ended.code))
        return ended.output.splitlines()[-5:]

    return {command: wf.stage(command, lambda: step(command)) for command in commands}
