package testenv

import "os"

func openStdio() stdio { return stdio{in: os.Stdin, out: os.Stdout} }
