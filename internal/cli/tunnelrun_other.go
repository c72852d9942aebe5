//go:build !unix

package cli

import (
	"os"
	"os/exec"
)

// The console sends Ctrl-C to the command too, so it only has to leave the tunnel open.
var forwardedSignals = []os.Signal{os.Interrupt}

func runChild(command *exec.Cmd, _ <-chan os.Signal) error { return command.Run() }
