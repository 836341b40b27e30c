"""An implementer works on another machine, and a reviewer on this one, until it approves.

    awf run examples/review.star --env dev -C app -- 'Add a --quiet flag' 'make test'

The directory on that machine is a git checkout. The agents can ask each other, and
the implementer can ask you. That machine needs codex, and this one claude, both logged in.
To try the workflow without a model, put scripts in the agents' places:

    --agent 'implementer=date >>notes; $AWF_WFA result $AWF_CALL_ID "Added a note."'
    --agent 'reviewer=$AWF_WFA result $AWF_CALL_ID --approved true --comments Fine.'
"""

ROUNDS = 5

VERDICT = {
    "type": "object",
    "required": ["approved", "comments"],
    "properties": {"approved": {"type": "boolean"}, "comments": {"type": "string"}},
}

def main(wf):
    if len(wf.args) != 2:
        fail("give the task, and the command that runs the tests")
    task, test_command = wf.args
    box = wf.env

    def run_tests(_):
        result = box.exec(test_command, check = False)
        return "exit code %d\n%s" % (result.code, (result.stdout + result.stderr)[-20000:])

    tests = wf.tool("Run the tests.", run_tests, timeout = "10m")
    implementer = wf.agent("implementer", harness = "codex", env = box, tools = {"tests": tests})
    reviewer = wf.agent("reviewer", harness = "claude", env = wf.local, access = "read", tools = {"tests": tests})

    wf.route(reviewer, implementer, purpose = "questions about the change and its review", both = True)
    wf.route(implementer, wf.participant("owner"), purpose = "what the task leaves open", timeout = "1h")

    def ask(agent, prompt, schema = None):
        outcome = agent.run(prompt, schema = schema, timeout = "30m")
        if not outcome.answered:
            wf.stop("%s: %s" % (agent.key, outcome.reason))
        return outcome.value

    def review(summary):
        diff = box.exec("git add --intent-to-add . && git diff " + base).stdout
        request = "Review this change.\n\nThe task: %s\n\nIts author says: %s\n\n%s" % (task, summary, diff)
        return ask(reviewer, request, VERDICT)

    base = wf.stage("base", lambda: box.exec(["git", "rev-parse", "HEAD"]).stdout.strip())
    prompt = task + "\n\nAnswer with a summary of your change."
    for round in range(1, ROUNDS + 1):
        summary = wf.stage("implement %d" % round, lambda: ask(implementer, prompt))
        verdict = wf.stage("review %d" % round, lambda: review(summary))
        if verdict["approved"]:
            return {"rounds": round, "summary": summary}
        prompt = "%s\n\nThe reviewer asks for changes to your work:\n\n%s" % (task, verdict["comments"])
    wf.stop("not approved after %d rounds" % ROUNDS)
