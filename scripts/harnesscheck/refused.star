# The mock model refuses the key, and the outcome must say why in awf's own words.

CAUSES = {
    "revoked": "is not logged in",
    "spent": "has reached a usage limit",
    "overloaded": "found the model's server overloaded",
}

def main(wf):
    harness, access, _, key = wf.args
    outcome = wf.agent("a", harness=harness, model="mock", access=access).run("Say hello.", timeout="1m")
    if outcome.kind != "failed" or CAUSES[key] not in outcome.reason:
        fail("the operation is %s: %s" % (outcome.kind, outcome.reason))
