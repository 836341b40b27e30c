package envs

// Network is a part of an [ExecutionEnv].
type Network interface{}
