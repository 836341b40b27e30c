package main

import (
	"crypto/rand"
	"fmt"
)

// Every reply claims 100 tokens of input, 40 of them cached, and 10 of output.

// streamMessages speaks Anthropic's Messages API, for claude.
func streamMessages(e eventStream, r reply) {
	var tool, input string
	switch {
	case r.shell != "":
		tool = "Bash"
		input = `{"command":` + quote(r.shell) + `}`
	case r.write != "":
		tool = "Write"
		input = `{"content":"x","file_path":` + quote(r.write) + `}`
	}

	block := `{"type":"text","text":""}`
	delta := `{"type":"text_delta","text":` + quote(finalText) + `}`
	stop := "end_turn"
	if tool != "" {
		block = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%s","name":%q,"input":{}}`, rand.Text(), tool)
		delta = `{"type":"input_json_delta","partial_json":` + quote(input) + `}`
		stop = "tool_use"
	}

	e.send("message_start",
		`"message":{"id":"msg_%s","type":"message","role":"assistant","model":"mock","content":[],`+
			`"usage":{"input_tokens":60,"cache_read_input_tokens":40,"output_tokens":0}}`, rand.Text())
	e.send("content_block_start", `"index":0,"content_block":%s`, block)
	e.send("content_block_delta", `"index":0,"delta":%s`, delta)
	e.send("content_block_stop", `"index":0`)
	e.send("message_delta", `"delta":{"stop_reason":%q},"usage":{"output_tokens":10}`, stop)
	e.send("message_stop", `"index":0`)
}

// streamResponses speaks OpenAI's Responses API, for codex.
func streamResponses(e eventStream, r reply) {
	if r.write != "" {
		r.shell = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: " + r.write + "\n+x\n*** End Patch\nEOF"
	}
	item := `{"type":"message","role":"assistant",` +
		`"content":[{"type":"output_text","text":` + quote(finalText) + `}]}`
	if r.shell != "" {
		item = fmt.Sprintf(`{"type":"function_call","call_id":"call_%s","name":"exec_command","arguments":%s}`,
			rand.Text(), quote(`{"cmd":`+quote(r.shell)+`}`))
	}
	id := "resp_" + rand.Text()
	e.send("response.created", `"response":{"id":%q}`, id)
	e.send("response.output_item.done", `"item":%s`, item)
	e.send("response.completed", `"response":{"id":%q,"usage":`+
		`{"input_tokens":100,"input_tokens_details":{"cached_tokens":40},"output_tokens":10,"total_tokens":110}}`, id)
}

// streamCompletions speaks OpenAI's Chat Completions API, for pi.
func streamCompletions(e eventStream, r reply) {
	var tool, input string
	switch {
	case r.shell != "":
		tool = "bash"
		input = `{"command":` + quote(r.shell) + `}`
	case r.write != "":
		tool = "write"
		input = `{"content":"x","path":` + quote(r.write) + `}`
	}

	delta := `"content":` + quote(finalText)
	stop := "stop"
	if tool != "" {
		delta = fmt.Sprintf(
			`"tool_calls":[{"index":0,"id":"call_%s","type":"function","function":{"name":%q,"arguments":%s}}]`,
			rand.Text(), tool, quote(input))
		stop = "tool_calls"
	}
	fmt.Fprintf(e.w, `data: {"choices":[{"index":0,"delta":{"role":"assistant",%s},"finish_reason":%q}],`+
		`"usage":{"prompt_tokens":100,"prompt_tokens_details":{"cached_tokens":40},"completion_tokens":10}}`+
		"\n\ndata: [DONE]\n\n", delta, stop)
}
