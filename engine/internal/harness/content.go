package harness

import "strings"

// content is the body of a message, as claude and pi both write it.
type content []struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// text returns the message's text, without its thoughts and tool calls.
func (c content) text() string {
	var parts []string
	for _, block := range c {
		if block.Type == "text" {
			parts = append(parts, block.Text)
		}
	}
	return strings.Join(parts, "\n")
}
