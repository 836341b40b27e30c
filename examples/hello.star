def main(wf):
    box = wf.env
    wf.stage("prepare", lambda: box.write("app/VERSION", wf.args[0]))
    return wf.stage("check", lambda: box.exec("cat VERSION", cwd = "app").stdout)
