"""What the real Messages API rejects, for the stand-in to reject too."""

MODELS = {
    "claude-haiku-4-5",
    "claude-haiku-5-5",
    "claude-sonnet-5-5",
    "claude-sonnet-5-6",
    "claude-opus-5-5",
    "claude-opus-5-6",
}
_FIELDS = {"model", "max_tokens", "system", "messages", "output_config", "metadata", "stream"}
_KEYWORDS = {
    *("type", "enum", "const", "items", "anyOf", "description", "title"),
    *("properties", "required", "additionalProperties"),
}


def complaints(body):
    """Each reason for a 400."""
    yield from (f"{name}: Extra inputs are not permitted" for name in body.keys() - _FIELDS)
    if not 0 < body.get("max_tokens", 0) <= 64_000:
        yield "max_tokens: out of range"
    roles = [turn["role"] for turn in body.get("messages", [])]
    if roles != ["user", "assistant"] * (len(roles) // 2) + ["user"]:
        yield "messages: roles must alternate, and begin and end with user"
    for text in texts(body):
        if not text.strip():
            yield "text content blocks must contain non-whitespace text"
        if text.encode(errors="replace").decode() != text:
            yield "The request body is not valid JSON: no low surrogate in string"
    if sum(map(len, texts(body))) > 800_000:
        yield "prompt is too long"
    output = body.get("output_config", {})
    if "effort" in output and body["model"] == "claude-haiku-4-5":
        yield "This model does not support the effort parameter."
    if "format" in output:
        yield from _schema_complaints(output["format"]["schema"])


def texts(body):
    for content in [body.get("system", []), *(t["content"] for t in body.get("messages", []))]:
        yield from [content] if isinstance(content, str) else (block["text"] for block in content)


def _schema_complaints(schema):
    yield from (f"output_config: '{name}' is not supported" for name in schema.keys() - _KEYWORDS)
    if schema.get("type") == "object" and schema.get("additionalProperties") is not False:
        yield "output_config: 'additionalProperties' must be false"
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", [])]
    for each in inner + ([schema["items"]] if "items" in schema else []):
        yield from _schema_complaints(each)
