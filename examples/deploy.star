"""Rolls a release out to many hosts, and rolls a host back if it turns unhealthy.

    awf run examples/deploy.star -- 'web[01-20]' ./release http://localhost:8080/health

A release is a directory with a program called "restart". On each host it goes to
app/releases/RUN, and app/current points at the one that is live. The first host is
the canary, and you are asked before the others, which go in waves. The rollout goes on
through one failed host, and touches no further host after a second. Either way it ends
by naming them; --continue does those and any that are left.
"""

WAVE = 3
TOLERATED_FAILURES = 1
HEALTH_CHECKS = 10  # a second apart

def activate(host, release):
    host.symlink(release, "app/current")
    host.exec(["./restart"], cwd = "app/current", timeout = "2m")

def await_health(wf, host, url):
    for attempt in range(HEALTH_CHECKS):
        if attempt:
            wf.sleep("1s")
        check = wf.catch(lambda: host.fetch(url, timeout = "5s"))
        if check.ok and check.value.ok:
            return
    fail("%s answers %s" % (url, check.value.status if check.ok else check.error.message))

def roll_back(wf, host, previous):
    """Returns how that went. It does not fail, since its error would hide the reason for the rollback."""
    if not previous:
        return "nothing to go back to"
    result = wf.catch(lambda: activate(host, previous))
    if not result.ok:
        return "the rollback to %s failed too: %s" % (previous, result.error.message)
    return "back on " + previous

def deploy(wf, target, source, url):
    host = wf.open(target)
    release = "releases/" + wf.id
    wf.copy(wf.local, source, host, "app/" + release)

    # The previous release is noted on the host, so that a second attempt still knows it.
    note = "app/%s.previous" % release
    if not host.exists(note):
        host.write(note, host.stat("app/current").target if host.exists("app/current") else "")
    previous = host.read(note)

    def go_live():
        activate(host, release)
        await_health(wf, host, url)

    result = wf.catch(go_live)
    if not result.ok:
        fail("%s: %s; %s" % (target, result.error.message, roll_back(wf, host, previous)))
    return target

def main(wf):
    if len(wf.args) != 3:
        fail("give the targets, the release's directory and a health URL")
    target_list, source, url = wf.args
    targets = wf.targets(target_list)

    canary = wf.stage("canary", lambda: deploy(wf, targets[0], source, url))

    def approve():
        wf.open(canary).close()  # The answer may take a day.
        question = "%s is healthy. Roll out to %d more? (yes/no)" % (canary, len(targets) - 1)
        answer = wf.ask(wf.participant("operator"), question, timeout = "1d")
        if (answer or "").strip().lower() not in ("y", "yes"):
            wf.stop("the rollout was not approved; only %s has the release" % canary)

    if len(targets) > 1:
        wf.stage("approval", approve)
    rest = wf.each(
        "rollout",
        targets[1:],
        lambda target: deploy(wf, target, source, url),
        wave = WAVE,
        tolerate = TOLERATED_FAILURES,
    )
    return {"release": wf.id, "hosts": [canary] + rest}
