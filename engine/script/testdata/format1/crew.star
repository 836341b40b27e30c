def main(wf):
    crew = [wf.agent(key, command = "true") for key in ["ann", "bob", "dan"]]

    def work(agent):
        if agent.key == "dan":
            fail("dan is away")
        return "old " + agent.key

    wf.each("steps", [lambda: "old 1", lambda: "old 2"], lambda step: step())
    wf.each("pairs", [(agent, "x") for agent in crew[:2]], lambda pair: work(pair[0]))
    wf.each("crew", crew, work, limit = 1)
