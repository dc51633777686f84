package transcript

// Amazon Bedrock's Converse messages, whose blocks have no type and are named by their one key.

func isBedrock(record object) bool {
	return hasBlock(record.get("content"), func(block object) bool {
		return !block.has("type") && block.has("toolUse", "toolResult", "reasoningContent", "cachePoint", "image", "document")
	})
}

func readBedrock(r *reader, m object) error {
	r.content(m.is("role", "user"), m.get("content"), func(block object) bool {
		switch call, result := block.object("toolUse"), block.object("toolResult"); {
		case call != nil:
			r.call(call.text("toolUseId"), call.text("name"), call.text("input"))
		case result != nil:
			r.result(result.text("toolUseId"), failedIf(result.is("status", "error")), resultText(result.get("content")))
		default:
			return block.has("reasoningContent", "cachePoint", "image", "document", "video", "guardContent", "citationsContent")
		}
		return true
	})
	return nil
}
