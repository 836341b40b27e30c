package main

import "github.com/awf/awf/internal/cli"

var watchCommand = &cli.Command{Name: "watch"}
