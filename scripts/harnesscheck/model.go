package main

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
)

// The model follows the steps in the latest prompt that has any, one a reply:
//
//	@shell COMMAND   runs COMMAND, in which \n is a line break, RESULT the prompt's own
//	                 "LAUNCHER result CALL_ID", WORD the word that it was told, and EFFORT
//	                 the reasoning effort that the request asks for
//	@write PATH      makes a file with the program's own tool for that
//
// It keeps no state: it knows a word only while "@remember WORD" is in the history.
var (
	stepLine   = regexp.MustCompile(`(?m)^@(shell|write) (.+)$`)
	resultLine = regexp.MustCompile(`/\S+/wfa result [\w-]+`)
	wordLine   = regexp.MustCompile(`(?m)^@remember (\w+)`)
	toolOutput = regexp.MustCompile(`"type":"(tool_result|function_call_output)"|"role":"tool"`)
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

// A reply is a command to run or a file to write. With neither, it is the text that ends the turn.
type reply struct{ shell, write string }

const finalText = "All done."

func nextReply(history []json.RawMessage, effort string) reply {
	var steps [][]string
	var result, word string
	for _, message := range history {
		text := stringsOf(message)
		if found := wordLine.FindStringSubmatch(text); found != nil {
			word = found[1]
		}
		// Each output of a tool means that one step is done.
		steps = steps[min(len(steps), len(toolOutput.FindAll(message, -1))):]
		if found := stepLine.FindAllStringSubmatch(text, -1); found != nil {
			steps = found
			result = resultLine.FindString(text)
		}
	}
	switch {
	case len(steps) == 0:
		return reply{}
	case steps[0][1] == "write":
		return reply{write: steps[0][2]}
	default:
		placeholders := strings.NewReplacer(`\n`, "\n", "RESULT", result, "WORD", word, "EFFORT", effort)
		return reply{shell: placeholders.Replace(steps[0][2])}
	}
}

// stringsOf returns every string in a message, each on lines of its own. That way the model need
// not know where each provider keeps the text.
func stringsOf(message json.RawMessage) string {
	var all bytes.Buffer
	for _, literal := range jsonString.FindAll(message, -1) {
		var s string
		if json.Unmarshal(literal, &s) == nil {
			all.WriteString(s + "\n")
		}
	}
	return all.String()
}
