package script

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
)

func writeInventory(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "hosts.ini")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestInventoryInAWorkflow(t *testing.T) {
	path := writeInventory(t, `
win ansible_connection=winrm
[web]
web2 ansible_host=10.0.0.2 ansible_port=2200 weight=3
web1
[prod:children]
web
[prod:vars]
ansible_user=deploy
`)
	for expression, want := range map[string]string{
		`[h.name for h in wf.inventory(path)]`:                    `["win","web2","web1"]`,
		`[wf.open(h).target for h in web]`:                        `["ssh://deploy@10.0.0.2:2200","deploy@web1"]`,
		`[web[0].groups, web[0].vars["weight"] + 1]`:              `[["prod","web"],4]`,
		`["%s" % h for h in sorted(web)]`:                         `["web1","web2"]`,
		`[web[0] in wf.inventory(path, "prod"), len(set(web*2))]`: `[true,2]`,
		`wf.each("each", web, lambda h: h.name)`:                  `["web2","web1"]`,
		`wf.inventory(path)[0].target`:                            `null`,
		`wf.targets("@" + path + ":web,!web2")`:                   `["deploy@web1"]`,

		`wf.open(wf.inventory(path)[0])`:                       `hosts.ini:2: ansible_connection is "winrm"`,
		`wf.open(1)`:                                           `want string or host`,
		`wf.inventory(path, "wbe")`:                            `no group "wbe"; it has all, prod, ungrouped, web`,
		`wf.inventory(path, "")`:                               `the group is empty`,
		`wf.each("e", web, lambda h: fail("x"), tolerate = 2)`: `web2`,
	} {
		const source = "path = %q\ndef main(wf):\n web = wf.inventory(path, group = 'web')\n return %s"
		result := execute(t, fmt.Sprintf(source, path, expression))
		if string(result.Value) != want && (result.Err == nil || !strings.Contains(result.Err.Error(), want)) {
			t.Errorf("%s = %s, %v; want %s", expression, result.Value, result.Err, want)
		}
	}
}

// A hostReading is what an inventory says of one host.
type hostReading struct {
	Groups []string
	Vars   map[string]any
}

func TestInventoryReadsAsAnsibleReadsIt(t *testing.T) {
	testhost.SkipIfShort(t, "Ansible is slow to start")
	written, err := os.ReadFile("testdata/inventory.ini")
	if err != nil {
		t.Fatal(err)
	}
	path := writeInventory(t, string(written)+generateInventory(rand.New(rand.NewPCG(1, 2))))
	want := readByAnsible(t, path)

	const source = "def main(wf): return {h.name: {'Groups': h.groups, 'Vars': h.vars} for h in wf.inventory(%q)}"
	result := execute(t, fmt.Sprintf(source, path))
	var got map[string]hostReading
	if err := json.Unmarshal(result.Value, &got); err != nil {
		t.Fatal(result.Err, err)
	}
	if len(got) != len(want) {
		t.Errorf("got the hosts %q, want %q", slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)))
	}
	for name := range want {
		if !reflect.DeepEqual(got[name], want[name]) {
			t.Errorf("%s:\n got %#v\nwant %#v", name, got[name], want[name])
		}
	}
}

// generateInventory returns groups that share hosts, children and variables at random, in any order.
func generateInventory(random *rand.Rand) string {
	const groups = 40
	names := random.Perm(groups) // so that a group's name says nothing of its depth
	var sections []string
	for i, name := range names {
		first := random.IntN(100)
		sections = append(sections, fmt.Sprintf("[g%d]\nh[%03d:%03d:%d] v%d=host%d\n",
			name, first, first+random.IntN(12), 1+random.IntN(3), random.IntN(9), name))
		sections = append(sections, fmt.Sprintf("[g%d:vars]\nv%d=g%[1]d\nv%[3]d=%[1]d\nansible_group_priority=%[4]d\n",
			name, random.IntN(5), random.IntN(5), random.IntN(3)))
		for range min(i, random.IntN(3)) {
			sections = append(sections, fmt.Sprintf("[g%d:children]\ng%d\n", name, names[random.IntN(i)]))
		}
	}
	random.Shuffle(len(sections), func(i, j int) { sections[i], sections[j] = sections[j], sections[i] })
	return strings.Join(sections, "")
}

func readByAnsible(t *testing.T, path string) map[string]hostReading {
	t.Helper()
	command := exec.CommandContext(t.Context(), testhost.Need(t, "ansible-inventory"), "--list", "-i", path)
	command.Dir = t.TempDir()
	command.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + command.Dir, "LC_ALL=C.UTF-8",
		"ANSIBLE_INVENTORY_ENABLED=ini", "ANSIBLE_INVENTORY_UNPARSED_FAILED=1",
	}
	var stderr strings.Builder
	command.Stderr = &stderr
	output, err := command.Output()
	var groups map[string]struct {
		Hosts, Children []string
		Hostvars        map[string]map[string]any // only in "_meta"
	}
	if err != nil || json.Unmarshal(output, &groups) != nil {
		t.Fatalf("ansible-inventory: %v\n%s%s", err, output, &stderr)
	}

	hosts := map[string]hostReading{}
	var visit func(group string, within []string)
	visit = func(group string, within []string) {
		for _, name := range groups[group].Hosts {
			all := slices.Concat(hosts[name].Groups, within)
			slices.Sort(all)
			hosts[name] = hostReading{Groups: slices.Compact(all), Vars: groups["_meta"].Hostvars[name]}
		}
		for _, child := range groups[group].Children {
			visit(child, append(slices.Clone(within), child))
		}
	}
	visit("all", nil)
	return hosts
}
