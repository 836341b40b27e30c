package envs

// Watching is a part of an [ExecutionEnv].
type Watching interface{}
