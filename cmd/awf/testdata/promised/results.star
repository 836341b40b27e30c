# This file makes every call that a workflow can make, and lists the fields of what each returns.

# The attributes of these types are Starlark's promise, not awf's.
PLAIN_TYPES = ["NoneType", "bool", "int", "float", "string", "bytes", "list", "tuple", "dict"]
FUNCTION_TYPE = "builtin_function_or_method"

def samples(wf, env, url):
    """Returns pairs of a path, such as "env.exec()", and a value that is found there."""
    agent = wf.agent("agent", command = ["true"])
    person = wf.participant("person")
    task = env.task("cat")
    response = env.fetch(url)
    env.write("hosts.ini", "[web]\nweb1 role=front\n")
    return [
        ("wf", wf),
        ("wf.agent()", agent),
        ("wf.agent().run()", agent.run("Say nothing.")),
        ("wf.participant()", person),
        ("wf.route()", wf.route(agent, person)),
        ("wf.ask()", wf.ask(person, "Anyone?", timeout = "0s")),
        ("wf.receive()", wf.receive("nothing", timeout = "0s")),
        ("wf.tool()", wf.tool("Does nothing.", lambda input: None)),
        ("wf.catch()", wf.catch(lambda: None)),
        ("wf.catch()", wf.catch(lambda: fail("on purpose"))),
        ("wf.stage()", wf.stage("stage", lambda: None)),
        ("wf.each()", wf.each("each", [], lambda item: None)),
        ("wf.parallel()", wf.parallel([])),
        ("wf.targets()", wf.targets("web1")),
        ("wf.inventory()", wf.inventory(env.cwd + "/hosts.ini", group = "web")),
        ("wf.log()", wf.log("text")),
        ("wf.sleep()", wf.sleep("0s")),
        ("wf.secret()", wf.secret("a secret")),
        ("wf.usage()", wf.usage()),
        ("wf.stop()", None),  # It never returns.
        ("wf.open()", env),
        ("env", env),
        ("env.mkdir()", env.mkdir("dir")),
        ("env.write()", env.write("dir/file", "before\nfound\n")),
        ("env.append()", env.append("dir/file", "after\n")),
        ("env.read()", env.read("dir/file")),
        ("env.exists()", env.exists("dir/file")),
        ("env.stat()", env.stat("dir/file")),
        ("env.list()", env.list("dir")),
        ("env.glob()", env.glob("dir/*")),
        ("env.grep()", env.grep("found", "dir", context = 1)),
        ("wf.copy()", wf.copy(env, "dir", env, "copy")),
        ("env.rename()", env.rename("copy", "renamed")),
        ("env.chmod()", env.chmod("dir/file", 0o600)),
        ("env.symlink()", env.symlink("dir/file", "link")),
        ("env.close()", env.close()),
        ("env.remove()", env.remove("renamed", recursive = True)),
        ("env.temp_dir()", env.cwd),  # results made this directory with temp_dir.
        ("env.exec()", env.exec("true")),
        ("env.task()", task),
        ("env.task().input()", task.input("text", eof = True)),
        ("env.task().wait()", task.wait()),
        ("env.task().output()", task.output()),
        ("env.task().stop()", task.stop()),
        ("env.fetch()", response),
        ("env.fetch().headers.get()", response.headers.get("Content-Type")),
        ("env.fetch().headers.items()", response.headers.items()),
        ("env.fetch().headers.keys()", response.headers.keys()),
        ("env.fetch().headers.values()", response.headers.values()),
    ]

def describe(path, value, sampled):
    """Returns a line for a value, and for each value that it contains."""
    kind = type(value)
    if kind == FUNCTION_TYPE:
        if path + "()" not in sampled:
            fail("add a call of %s to samples, so that its result is promised" % path)
        return []
    if value == None:
        # A field may come to hold something, and a call may come to return something.
        return [path + " exists"]

    lines = [path + " exists", "%s can be of type %s" % (path, kind)]
    if kind == "list":
        for item in value:
            lines += describe(path + "[]", item, sampled)
    if kind in PLAIN_TYPES or kind == "env" and path != "env":
        return lines
    for name in dir(value):
        lines += describe(path + "." + name, getattr(value, name), sampled)
    return lines

def results(wf, url):
    env = wf.open("local", cwd = wf.env.temp_dir())
    pairs = samples(wf, env, url)
    sampled = [path for path, _ in pairs]
    lines = [line for path, value in pairs for line in describe(path, value, sampled)]
    wf.env.remove(env.cwd, recursive = True)
    return lines
