//go:build !awf_nosource

package awf

import "embed"

// awfSource is all that cmd/awf is built from, so that an awf from "go install" can build
// itself for a host of another platform. A test names what is missing.
//
//go:embed go.mod go.sum *.go cmd/awf-worker/*.go cmd/internal/*/*.go
//go:embed cmd/awf/*.go cmd/awf/completions/* cmd/awf/internal/*/*.go
//go:embed engine/*.go engine/internal/*/*.go engine/script/*.go engine/script/internal/*/*.go
//go:embed envs/*.go envs/local/*.go envs/remote/*.go envs/worker/*.go envs/internal/*/*.go
//go:embed runner/*.go transport/*.go transport/internal/*/*.go transport/internal/*/*.sh
//go:embed internal/*/*.go internal/workerbin/install/*.go
var awfSource embed.FS
