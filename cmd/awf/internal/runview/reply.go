package runview

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/runsock"
	"github.com/awf/awf/internal/hint"
)

// maxInput bounds how much of stdin is read as a message. It is far more than a run
// accepts, so text that is cut here is refused rather than delivered in part.
const maxInput = 1 << 20

// ReadMessage reads a message's text from stdin, without its final line breaks.
func ReadMessage(ctx context.Context, stdin io.Reader) (string, error) {
	input := cli.Interruptible(ctx, stdin)
	defer input.Close()
	content, err := io.ReadAll(io.LimitReader(input, maxInput))
	if err != nil {
		return "", err
	}
	return strings.TrimRight(string(content), "\r\n"), nil
}

// PrintResponse prints a run's response to awf reply, send or emit. The error carries
// the exit code.
func PrintResponse(call *cli.Call, response runsock.Response, asJSON bool) error {
	var err error
	switch {
	case asJSON:
		err = call.PrintJSON(response)
	case response.Error == "":
		_, err = fmt.Fprintln(call.Stdout, response.Code, response.ID)
	default:
		err = errors.New(response.Code + ": " + response.Error)
		if len(response.Choices) > 0 {
			err = hint.With(err, "name one of %s, as RUN or with --to or --as", strings.Join(response.Choices, ", "))
		}
	}
	return cli.Exit(max(response.ExitCode(), cli.ExitCode(err)), err)
}
