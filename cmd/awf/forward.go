package main

import "github.com/awf/awf/internal/cli"

var forwardCommand = &cli.Command{Name: "forward"}
