package main

import "github.com/awf/awf/internal/cli"

var lsCommand = &cli.Command{Name: "ls"}
