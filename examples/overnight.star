"""Agents implement and review a list of tasks on several hosts, while you are away.

    awf run examples/overnight.star --on hub --id night -- 'dev[1-3]' app 'Add a --quiet flag' 'Fix the typos'
    awf inbox night --open      # what the run wants to know; answer with awf reply
    awf runs night              # what each agent did, and what it cost

The arguments are the hosts, a git checkout that each of them has, and the tasks. Every task
gets a branch and a worktree of its own, beside the checkout. The workflow commits nothing:
the changes wait for you in the worktrees, which its result names. If the run is cut short,
--continue redoes only the steps that were under way.

The hosts need codex and claude, logged in, and hub must be able to reach them with its own
keys. To try the workflow without a model, put scripts in the agents' places:

    --agent 'implementer-*=date >>notes; $AWF_WFA result $AWF_CALL_ID "Added a note."'
    --agent 'reviewer-*=$AWF_WFA result $AWF_CALL_ID --approved true --comments Fine.'
"""

# After this many rounds without approval, the run asks you how to go on.
PATIENCE = 3

VERDICT = {
    "type": "object",
    "required": ["approved", "comments"],
    "properties": {"approved": {"type": "boolean"}, "comments": {"type": "string"}},
}

def answer_of(agent, prompt, schema = None):
    outcome = agent.run(prompt, schema = schema, timeout = "1h")
    if not outcome.answered:
        fail("%s: %s" % (agent.key, outcome.reason))
    return outcome.value

def add_worktree(checkout, branch):
    """Returns the worktree's path and its first commit. An earlier attempt may have made it already."""
    path = "%s-%s" % (checkout.exec("git rev-parse --show-toplevel").stdout.strip(), branch)
    if not checkout.exists(path):
        # A branch of this name may hold work, so it is never reset.
        if not checkout.exec(["git", "branch", "--list", branch]).stdout:
            checkout.exec(["git", "branch", branch])
        checkout.exec(["git", "worktree", "add", path, branch])
    return {"path": path, "base": checkout.exec("git rev-parse HEAD", cwd = path).stdout.strip()}

def carry_out(wf, number, task, host, repository):
    branch = "%s-%d" % (wf.id, number)
    worktree = wf.stage("worktree", lambda: add_worktree(wf.open(host, cwd = repository), branch))
    box = wf.open(host, cwd = worktree["path"])
    implementer = wf.agent("implementer-%d" % number, harness = "codex", env = box)
    reviewer = wf.agent("reviewer-%d" % number, harness = "claude", env = box, access = "read")

    def review(summary):
        diff = box.exec("git add --intent-to-add . && git diff " + worktree["base"]).stdout
        request = "Review this change.\n\nThe task: %s\n\nIts author says: %s\n\n%s" % (task, summary, diff)
        return answer_of(reviewer, request, VERDICT)

    def run_round(feedback):
        parts = [task, feedback, "Answer with a summary of your change."]
        prompt = "\n\n".join([part for part in parts if part])
        summary = wf.stage("implement", lambda: answer_of(implementer, prompt))
        return dict(wf.stage("review", lambda: review(summary)), summary = summary)

    def ask_owner(comments):
        question = "%r is still not approved: %s\nGive advice, or say: drop" % (task, comments)
        return wf.ask(wf.participant("owner"), question)

    feedback = ""
    rounds = 0
    while True:
        rounds += 1
        result = wf.stage("round %d" % rounds, lambda: run_round(feedback))
        if result["approved"]:
            break
        feedback = "The reviewer asks for changes to your work:\n\n" + result["comments"]
        if rounds % PATIENCE == 0:
            advice = wf.stage("advice %d" % rounds, lambda: ask_owner(result["comments"]))
            if advice.strip().lower() == "drop":
                break
            feedback += "\n\nThe owner advises: " + advice

    return {
        "task": task,
        "host": host,
        "worktree": worktree["path"],
        "rounds": rounds,
        "approved": result["approved"],
        "summary": result["summary"],
    }

def main(wf):
    if len(wf.args) < 3:
        fail("give the hosts, the path of a git checkout on them, and one or more tasks")
    hosts = wf.targets(wf.args[0])
    repository = wf.args[1]
    tasks = wf.args[2:]

    def work(number):
        return carry_out(wf, number, tasks[number - 1], hosts[(number - 1) % len(hosts)], repository)

    results = wf.each("tasks", range(1, len(tasks) + 1), work)
    approved = len([result for result in results if result["approved"]])
    print("%d of %d tasks are approved" % (approved, len(tasks)))
    return {"tasks": results, "usage": wf.usage()}
