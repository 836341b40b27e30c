package main

import (
	"crypto/rand"
	"fmt"
)

// Every reply claims 100 tokens of input, 40 of them cached, and 10 of output.

// streamMessages speaks Anthropic's Messages API, for claude.
func streamMessages(e events, m move) {
	var tool, input string
	switch {
	case m.shell != "":
		tool, input = "Bash", `{"command":`+quote(m.shell)+`}`
	case m.write != "":
		tool, input = "Write", `{"content":"x","file_path":`+quote(m.write)+`}`
	}
	block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":`+quote(lastWords)+`}`, "end_turn"
	if tool != "" {
		block = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%s","name":%q,"input":{}}`, rand.Text(), tool)
		delta, stop = `{"type":"input_json_delta","partial_json":`+quote(input)+`}`, "tool_use"
	}
	e.send("message_start", `"message":{"id":"msg_%s","type":"message","role":"assistant","model":"mock","content":[],`+
		`"usage":{"input_tokens":60,"cache_read_input_tokens":40,"output_tokens":0}}`, rand.Text())
	e.send("content_block_start", `"index":0,"content_block":%s`, block)
	e.send("content_block_delta", `"index":0,"delta":%s`, delta)
	e.send("content_block_stop", `"index":0`)
	e.send("message_delta", `"delta":{"stop_reason":%q},"usage":{"output_tokens":10}`, stop)
	e.send("message_stop", `"index":0`)
}

// streamResponses speaks OpenAI's Responses API, for codex.
func streamResponses(e events, m move) {
	if m.write != "" {
		m.shell = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: " + m.write + "\n+x\n*** End Patch\nEOF"
	}
	item := `{"type":"message","role":"assistant","content":[{"type":"output_text","text":` + quote(lastWords) + `}]}`
	if m.shell != "" {
		item = fmt.Sprintf(`{"type":"function_call","call_id":"call_%s","name":"exec_command","arguments":%s}`,
			rand.Text(), quote(`{"cmd":`+quote(m.shell)+`}`))
	}
	id := "resp_" + rand.Text()
	e.send("response.created", `"response":{"id":%q}`, id)
	e.send("response.output_item.done", `"item":%s`, item)
	e.send("response.completed", `"response":{"id":%q,"usage":`+
		`{"input_tokens":100,"input_tokens_details":{"cached_tokens":40},"output_tokens":10,"total_tokens":110}}`, id)
}

// streamCompletions speaks OpenAI's Chat Completions API, for pi.
func streamCompletions(e events, m move) {
	var tool, input string
	switch {
	case m.shell != "":
		tool, input = "bash", `{"command":`+quote(m.shell)+`}`
	case m.write != "":
		tool, input = "write", `{"content":"x","path":`+quote(m.write)+`}`
	}
	delta, stop := `"content":`+quote(lastWords), "stop"
	if tool != "" {
		delta, stop = fmt.Sprintf(`"tool_calls":[{"index":0,"id":"call_%s","type":"function","function":{"name":%q,"arguments":%s}}]`,
			rand.Text(), tool, quote(input)), "tool_calls"
	}
	fmt.Fprintf(e.w, `data: {"choices":[{"index":0,"delta":{"role":"assistant",%s},"finish_reason":%q}],`+
		`"usage":{"prompt_tokens":100,"prompt_tokens_details":{"cached_tokens":40},"completion_tokens":10}}`+
		"\n\ndata: [DONE]\n\n", delta, stop)
}
