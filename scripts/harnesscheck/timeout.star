# A turn that times out counts at once, and not again when the session goes on.

def main(wf):
    harness, access, _, _ = wf.args
    agent = wf.agent("a", harness=harness, model="mock", access=access)
    for prompt, kind in [("@shell true\n@shell sleep 60", "timed-out"), ("@shell RESULT done", "answered")]:
        outcome = agent.run(prompt, timeout="15s")
        replies = int(wf.env.exec("wc -l <~/replies").stdout.strip())
        if outcome.kind != kind or wf.usage().input_tokens != 100 * replies:
            fail("the operation is %s, and %d replies were counted as %r" % (outcome.kind, replies, wf.usage()))
