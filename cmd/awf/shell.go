package main

import "github.com/awf/awf/internal/cli"

var shellCommand = &cli.Command{Name: "shell"}
