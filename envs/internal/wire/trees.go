package wire

import "github.com/awf/awf/envs"

// The methods on trees.
var (
	Walk = Method[OnPath[envs.WalkOptions], envs.Summary]{Name: "walk"} // pages of envs.Entry
)
