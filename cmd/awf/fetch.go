package main

import "github.com/awf/awf/internal/cli"

var fetchCommand = &cli.Command{Name: "fetch"}
