# The model "small" has so little room that pi compacts its session, which takes replies of its own.

def main(wf):
    harness, access, _, _ = wf.args
    agent = wf.agent("a", harness=harness, model="small", access=access)
    outcome = agent.run("@shell RESULT done", timeout="1m")
    compactions = wf.env.exec("""cat ~/.pi/agent/sessions/*/*.jsonl | grep -c '"type":"compaction"'""").stdout.strip()
    replies = int(wf.env.exec("wc -l <~/replies").stdout.strip())
    if not outcome.answered or outcome.usage.input_tokens != 100 * replies:
        fail("after %d replies and %s compactions: %r" % (replies, compactions, outcome))
