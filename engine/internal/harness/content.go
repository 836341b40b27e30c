package harness

import (
	"encoding/json"
	"strings"
)

// content is the body of a message or of a tool's result, as all the programs write it.
type content []block

type block struct {
	Type string `json:"type"`
	Text string `json:"text"`

	// Only claude has blocks with these: the first three for a call of a tool, the rest for its result.
	ID      string          `json:"id"`
	Name    string          `json:"name"`
	Input   json.RawMessage `json:"input"`
	CallID  string          `json:"tool_use_id"`
	Content content         `json:"content"`
	IsError bool            `json:"is_error"`
}

// UnmarshalJSON takes a list of blocks, or a string as one block of text. It never fails, because
// that would lose the rest of the row.
func (c *content) UnmarshalJSON(data []byte) error {
	var plain string
	if json.Unmarshal(data, &plain) == nil {
		*c = content{{Type: "text", Text: plain}}
		return nil
	}
	_ = json.Unmarshal(data, (*[]block)(c)) // Whatever fits is still decoded.
	return nil
}

// text returns the message's text, without its thoughts and tool calls.
func (c content) text() string {
	var parts []string
	for _, b := range c {
		if b.Type == "text" {
			parts = append(parts, b.Text)
		}
	}
	return strings.Join(parts, "\n")
}
