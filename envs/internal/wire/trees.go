package wire

import "github.com/awf/awf/envs"

// The methods on trees.
var (
	Walk = Method[OnPath[envs.WalkOptions], envs.Summary]{Name: "walk"} // pages of envs.Entry
	Grep = Method[OnPath[envs.GrepOptions], envs.Summary]{Name: "grep"} // pages of envs.Match
)
