"""A plain-text record of each request and what came of it, one file a day."""

import re
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock

from stack_pipeline.llm.prompt import Prompt
from stack_pipeline.llm.servers import redact_api_keys

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


class Log:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = Lock()
        self.pasted_key = ""  # to hide, as a server may repeat it

    def write(self, purpose: str, prompt: Prompt, outcome: str, reply: str) -> None:
        now = datetime.now(UTC)
        sections = [("system", prompt.system), *((turn.role, turn.text) for turn in prompt.turns)]
        entry = f"=== {now:%Y-%m-%dT%H:%M:%SZ} {purpose}, {prompt.server.model}: {outcome}\n"
        for name, text in [*sections, ("reply", reply)]:
            # Indented, so that no text can pass for a heading.
            entry += f"--- {name}\n" + "".join(f"  {line}\n" for line in text.splitlines())
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = self._folder / f"{prompt.server.name}-{now:%Y-%m-%d}.log"
        path.touch(0o600)
        with self._lock, path.open("a", encoding="utf-8") as file:
            file.write(_UNPRINTABLE.sub("\ufffd", redact_api_keys(entry, self.pasted_key)) + "\n")
