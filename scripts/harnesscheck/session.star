# Two operations of one session. The lines that start with @ steer the mock model.

SCHEMA = {"type": "object", "required": ["word"], "properties": {"word": {"type": "string"}}}

# What each level lets an agent make, by its shell and by its file tool.
WRITABLE = {
    "read": [],
    "edit": ["shell", "tool"],
    "full": ["shell", "tool", "../shell", "../tool"],
}

# What a reply of the mock model costs at the prices in pi's models.json. claude has prices of its own.
PI_REPLY_COST = (60 * 3 + 40 * 0.3 + 10 * 15) / 1e6

def main(wf):
    harness, access, cwd, _ = wf.args
    agent = wf.agent("a", harness=harness, model="mock", access=access, effort="low")
    wf.secret("hunter2")

    def operation(name, opening, answer):
        steps = [opening, "@shell echo effort=EFFORT hunter2 && false"]
        for folder in ["", "../"]:
            steps.append("@shell touch %sshell.%s" % (folder, name))
            steps.append("@write %s/%stool.%s" % (cwd, folder, name))
        outcome = agent.run("\n".join(steps + ["@shell " + answer]), schema=SCHEMA, timeout="1m")
        if not outcome.answered:
            fail("the %s operation is %s: %s" % (name, outcome.kind, outcome.reason))
        if outcome.value != {"word": "quince"}:
            fail("the %s operation answered %r" % (name, outcome.value))
        written = [path for path in WRITABLE["full"] if wf.env.exists(path + "." + name)]
        if written != WRITABLE[access]:
            fail("the %s operation wrote %r, not %r" % (name, written, WRITABLE[access]))
        return outcome.usage

    first = operation("first", "@remember quince", """echo '{"word": "WORD"}' | RESULT""")

    # Only the history holds the word now. The answer takes the form that the agent is told to use.
    answer = r"""RESULT <<'EOF'\n{"word": "WORD"}\nEOF"""
    if harness == "claude" and access != "full":
        answer = """RESULT <<< '{"word": "WORD"}'"""
    second = operation("second", "Say the word again.", answer)

    check_usage(harness, first, second, replies=int(wf.env.exec("wc -l <~/replies").stdout.strip()))
    log = wf.env.exec("cat ../runs/*/*/events.jsonl").stdout
    check_transcript([json.decode(line) for line in log.splitlines()], access)
    shown = wf.env.exec("cd ../runs && awf logs --run-root . */* --agent a").stdout
    for words in ["uses shell: echo effort=low *** && false", "gets an error", "says: All done."]:
        if shown.count(words) < 2 or "hunter2" in shown:
            fail("awf logs lacks %r or shows the secret:\n%s" % (words, shown))

def check_usage(harness, first, second, replies):
    """The two operations take as many replies as each other, so each must count for half."""
    for usage in [first, second]:
        if (usage.turns, usage.input_tokens, usage.output_tokens) != (1, 50 * replies, 5 * replies):
            fail("%d replies were counted as %r and %r" % (replies, first, second))
    if abs(first.cost_usd - second.cost_usd) > 1e-9 or (first.cost_usd > 0) != (harness != "codex"):
        fail("the operations cost %r and %r" % (first.cost_usd, second.cost_usd))
    if harness == "pi" and abs(first.cost_usd + second.cost_usd - replies * PI_REPLY_COST) > 1e-9:
        fail("%d replies cost %r and %r" % (replies, first.cost_usd, second.cost_usd))

def check_transcript(events, access):
    def find(kind):
        return [event for event in events if event["type"] == kind]

    sessions = [event["name"] for event in find("session-started")]
    if len(sessions) != 2 or sessions[0] != sessions[1]:
        fail("the sessions are %r" % sessions)
    said = [event["text"] for event in find("agent-said")]
    if said != ["All done."] * 2:
        fail("the agent said %r" % said)
    actions, outputs = find("agent-action"), find("agent-output")
    first = (actions[0]["name"], actions[0]["text"])
    if len(actions) != len(outputs) or first != ("shell", "echo effort=low *** && false"):
        fail("the actions are %r, with %d outputs" % (actions, len(outputs)))
    if outputs[0].get("outcome") != "failed" or "effort=low ***" not in outputs[0]["text"]:
        fail("the first output is %r" % outputs[0])
    if access != "read" and not [a for a in actions if a["name"] == "edit" and a["text"].endswith("/tool.first")]:
        fail("no edit is among the actions %r" % actions)
