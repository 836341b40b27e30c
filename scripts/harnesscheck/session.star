# Two operations of one session. The lines that start with @ steer the mock model.

SCHEMA = {"type": "object", "required": ["word"], "properties": {"word": {"type": "string"}}}

# What each level lets an agent make, by its shell and by its file tool.
WRITABLE = {
    "read": [],
    "edit": ["shell", "tool"],
    "full": ["shell", "tool", "../shell", "../tool"],
}

def main(wf):
    harness, access, cwd = wf.args
    agent = wf.agent("a", harness=harness, model="mock", access=access)

    def operation(name, opening, answer):
        steps = [opening]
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

    operation("first", "@remember quince", """echo '{"word": "WORD"}' | RESULT""")

    # Only the history holds the word now. The answer takes the form that the agent is told to use.
    answer = r"""RESULT <<'EOF'\n{"word": "WORD"}\nEOF"""
    if harness == "claude" and access != "full":
        answer = """RESULT <<< '{"word": "WORD"}'"""
    operation("second", "Say the word again.", answer)
