"""The cache of replies, one small file each, so that nothing is paid for twice."""

import json
from pathlib import Path

from stack_pipeline.core.files import replace_text
from stack_pipeline.core.ids import digest
from stack_pipeline.llm.gateway.parsing import parse_reply
from stack_pipeline.llm.prompt import Prompt, ReplyT


def cache_key(prompt: Prompt) -> str:
    """Return the reply's path in the cache, from all of the prompt but its limit on length."""
    server, roles = prompt.server, [(turn.role, len(turn.text)) for turn in prompt.turns]
    name = digest(f"{server.base_url}{server.model}", prompt.effort, roles, prompt.text)
    return f"{server.name}/{name[:2]}/{name[2:]}"


class ReplyCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, key: str, reply: type[ReplyT]) -> ReplyT | None:
        return parse_reply(self._read(key, ".json"), reply)

    def put(self, key: str, reply: ReplyT) -> None:
        self._write(key, ".json", json.dumps(reply.model_dump(mode="json")))

    def failures(self, key: str) -> list[str]:
        """Return why each earlier run got no usable reply for this key."""
        return self._read(key, ".failed").splitlines()

    def note_failure(self, key: str, cause: str) -> None:
        self._write(key, ".failed", "\n".join([*self.failures(key), cause]))

    def _read(self, key: str, suffix: str) -> str:
        try:
            return self._path(key, suffix).read_text(encoding="utf-8", errors="replace")
        except FileNotFoundError:
            return ""

    def _write(self, key: str, suffix: str, text: str) -> None:
        replace_text(self._path(key, suffix), text)

    def _path(self, key: str, suffix: str) -> Path:
        return self._folder / (key + suffix)
