package worker

import "github.com/awf/awf/envs/internal/wire"

func (s *server) handleTrees(wire.Handlers) {}
