package via

import "testing"

func TestIsBufferedSrun(t *testing.T) {
	for command, want := range map[string]bool{
		"srun -p %h":                  true,
		"/opt/slurm/bin/srun -pgpu":   true,
		"sudo -u alice srun":          true,
		"srun --unbuffered -p %h":     false,
		"srun --unbuf":                false,
		"srun -Qu":                    false,
		"env A=b srun -p gpu -u":      false,
		"docker exec -i %h":           false,
		"srun 'an unfinished quote -": false,
	} {
		if got := IsBufferedSrun(command); got != want {
			t.Errorf("%s: got %v", command, got)
		}
	}
}
