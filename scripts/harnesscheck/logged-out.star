# The mock model refuses the key, and the outcome must say so plainly.

def main(wf):
    harness, access, _ = wf.args
    outcome = wf.agent("a", harness=harness, model="mock", access=access).run("Say hello.", timeout="1m")
    if outcome.kind != "failed" or "not logged in" not in outcome.reason:
        fail("the operation is %s: %s" % (outcome.kind, outcome.reason))
