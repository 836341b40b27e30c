package targets

import (
	"os"
	"slices"
	"strings"
	"testing"
)

const sampleInventory = `bastion ansible_host=192.0.2.1
[web]
web[1:3]
web2 ansible_host=10.0.0.2 ansible_port=2200
[db]
db1:2222 ansible_host=2001:db8::1
[odd]
win ansible_connection=winrm
[prod:children]
web
db
[web:vars]
ansible_user = "deploy" # not root
`

// inDirWith changes to a new directory that holds files, given by name and content.
func inDirWith(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// describe returns the hosts of a list as NAME or NAME=TARGET, or else the error.
func describe(list string) string {
	hosts, err := Hosts(list)
	if err != nil {
		return "error: " + err.Error()
	}
	var words []string
	for _, host := range hosts {
		words = append(words, strings.Join(slices.Compact([]string{host.Name, host.Target}), "="))
	}
	return strings.Join(words, " ")
}

// checkList compares a list's hosts with want, which may be "error: " and a part of the message.
func checkList(t *testing.T, list, want string) {
	t.Helper()
	got := describe(list)
	part, wantsError := strings.CutPrefix(want, "error: ")
	if got != want && (!wantsError || !strings.HasPrefix(got, "error: ") || !strings.Contains(got, part)) {
		t.Errorf("%s gives %q, want %q", list, got, want)
	}
}

func TestGroupsAndExclusions(t *testing.T) {
	inDirWith(t, map[string]string{
		"inv":     sampleInventory,
		"saved":   "\ufeff" + strings.ReplaceAll(sampleInventory, "\n", " \r\n\t"),
		"plain":   "a[1-3]\n!a2 # broken\n!gone",
		"plain:x": "whole",
		"years":   "[2024]\nold",
		"empty":   "",
	})
	const web = "web1=deploy@web1 web2=ssh://deploy@10.0.0.2:2200 web3=deploy@web3"
	const db = "db1=ssh://[2001:db8::1]:2222"
	for list, want := range map[string]string{
		"@inv:web":              web,
		"@saved:prod":           web + " " + db,
		"@inv:db,@inv:prod":     db + " " + web,
		"@inv:ungrouped,x":      "bastion=192.0.2.1 x",
		"@inv:all,!prod,!win":   "bastion=192.0.2.1",
		"@inv:prod,!@inv:web":   db,
		"@inv:db,!web1":         db,
		"@plain:x":              "whole",
		"@plain:all,a2":         "a1 a3 a2",
		"@years:2024":           "old",
		"!w2,w[1-3]":            "w1 w3",
		"w[1-5],!w[2-3,5-9]":    "w1 w4",
		"a[1-4],!@plain":        "a2 a4",
		"a,!@empty":             "a",
		"me@a,ssh://a:2/p,!a,b": "b",
		"me@a,you@a,!me@a":      "you@a",
		"me@[::1],b,!::1":       "b",

		"@inv":            `error: inv:8: ansible_connection is "winrm"`,
		"@inv:wbe":        `error: no group "wbe"; it has all, db, odd, prod, ungrouped, web`,
		"@inv:":           "error: open inv:",
		"@none:web":       "error: open none",
		"@inv:web,web1":   "error: web1 stands for both deploy@web1 and web1",
		"w[01-09],!w7":    `error: "!w7" matches no host`,
		"a,!a":            "error: it leaves out all",
		"a,!":             "error: needs a name",
		"a,!@none":        "error: open none",
		"a,!b[0-9999999]": "error: more than 10000",
	} {
		checkList(t, list, want)
	}
}

func TestFormsOfAFile(t *testing.T) {
	for content, want := range map[string]string{
		// These are lists, although they look like inventories.
		"[1-2]\n[03]\n[4, 5]":        "1 2 03 4 5",
		"[::1]\nme@[::2]\nfe80::":    "[::1] me@[::2] fe80::",
		"fd00::[1-2]\na=b, c=d":      "fd00::1 fd00::2 a=b c=d",
		"ssh://a:22/x[1:2]\nb # c=d": "ssh://a:22/x[1:2] b",
		"local":                      "local",
		"[::1]:22\n[::1]:23":         "[::1]:22 [::1]:23",

		"; only a comment marks it\na":                  "a",
		"[web]\na:22":                                   "a=ssh://a:22",
		"a[09:10]":                                      "a09 a10",
		"me ansible_connection=local":                   "me=local",
		"a ansible_host=local":                          "a=ssh://local",
		"a ansible_host=x ansible_ssh_host=y":           "a=y",
		"me@a ansible_user=you":                         "me@a=you@a",
		`a:22 ansible_user='AD\me' ansible_host=prod/a`: "a=ssh://AD%5Cme@prod%2Fa:22",
		"# caf\xe9\n[web]\na # caf\xe9":                 "a",

		"[web]\n[web:hostz]":                   "error: f:2: a section may end in",
		"[web]\n[my web]":                      "error: f:2: \"[my web]\" is not a section",
		"[web]\na b":                           "error: f:2: word 2 is not name=value",
		"[web]\na,b":                           "error: f:2: \"a,b\" is not a host",
		"[web]\n!a":                            "error: f:2: \"!a\" is not a host",
		"[web]\na x='y":                        "error: f:2: a quote is not closed",
		"[web]\na x=1 \\":                      "error: f:2: the line ends in a backslash",
		"[web]\na x=caf\xe9":                   "error: f:2: the line is not in UTF-8",
		"[web]\na\x1b":                         "error: f:2: the name",
		"[web]\na[1-3]":                        "error: f:2: [1-3] is not a range as an inventory",
		"a[01:3]":                              "error: f:1: [01:3] is not a range",
		"a[3:1]":                               "error: f:1: [3:1] is not a range",
		"a[1:3:0]":                             "error: f:1: [1:3:0] is not a range",
		"a[0:4000000000]":                      "error: f:1: it stands for more than 10000",
		"a\n[web:vars]\nx=1":                   "error: f:2: there is no section [web]",
		"[web]\n[web:vars]\nx":                 "error: f:3: a line of [web:vars] must be",
		"[p:children]\nweb":                    "error: f:2: there is no section [web]",
		"[p:children]\nall":                    "error: f:2: the group all",
		"[a:children]\nb\n[b:children]\na":     "error: f:2: the group b would hold itself",
		"all:\n  hosts:\n    a:":               "error: f:1: this looks like YAML",
		"a\n[all:vars]\nansible_port=ssh":      "error: f:3: ansible_port is \"ssh\"",
		"a\n[all:vars]\nansible_user=me # you": "error: f:3: ansible_user is \"me # you\"",
		"a ansible_host='{{ ip }}'":            "error: f:1: ansible_host is a template",
		"[web]\nlocal":                         "error: f:2: local means this machine",
		"\xff\xfe[\x00w\x00]\x00":              "error: f is in UTF-16",
	} {
		t.Run(content, func(t *testing.T) {
			inDirWith(t, map[string]string{"f": content})
			checkList(t, "@f", want)
		})
	}
}

func TestFormatReadsBackTheSame(t *testing.T) {
	inDirWith(t, map[string]string{"inv": sampleInventory})
	for _, list := range []string{
		"a,me@[::1],ssh://b:22/srv",
		`@inv:prod,local,[::1],me@[::2],AD\me@c,a=b,5,ssh://b:22/x[1:2]`,
	} {
		hosts, err := Hosts(list)
		if err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile("again", []byte(Format(hosts)), 0o600); err != nil {
			t.Fatal(err)
		}
		checkList(t, "@again", describe(list))
	}
}
