"""The model-written team chats in `training/team_chats/`, whose README gives their format.

`python -m benchmarks.team_chats FOLDER` writes them as corpora: `team-SPLIT` with a message a row,
and `catch-up-team-SPLIT` with a group a row.
"""

import gzip
import json
import re
import sys
from collections import defaultdict
from pathlib import Path

from benchmarks.corpora import Row

FOLDER = Path(__file__).parents[1] / "training" / "team_chats"
SPLITS = ("train", "dev", "test")
KINDS = {
    "d": "decision",
    "a": "action",
    "o": "outcome",
    "q": "question",
    "r": "answer",
    "n": "announcement",
    "u": "open",
}
_RELATIONS = {">": "answers", "^": "completes", "~": "reverses"}


def team_chats(split: str) -> list[Row]:
    """The split's groups, each in the shape of a period of a catch-up corpus."""
    groups = (_group(path) for path in sorted(FOLDER.glob("*.txt")))
    return [group for group in groups if group["split"] == split]


def _group(path: Path) -> Row:
    group: Row = {"name": path.stem, "messages": [], "questions": [], "near_misses": []}
    tagged: dict[str, str] = {}
    items = defaultdict(list)
    day = channel = ""
    for line in filter(None, path.read_text(encoding="utf-8").splitlines()):
        mark, rest = line[0], line[2:]
        if mark == "%":
            name, value = rest.split(": ", 1)
            group[name] = value
        elif mark == "@":
            day, channel = rest.split(" #", 1)
        elif mark == "?":
            question, tags = rest.rsplit(" => ", 1)
            ids = [tagged[tag] for tag in tags.split()]
            group["questions"].append({"question": question, "message_ids": ids})
        elif mark == "!":
            group["near_misses"].append(rest)
        else:
            time, author, topic, labels, content = line.split("|", 4)
            message = {
                "id": f"{path.stem}-{len(group['messages']) + 1}",
                "created_at": f"{day}T{time}:00Z",
                "author": author,
                "content": content,
                "conversation_name": f"{path.stem}/{channel}",
                "gold": f"{path.stem} > {topic}",
            }
            group["messages"].append(message | _labels(labels, message["id"], tagged, items))
    messages = sorted(group["messages"], key=lambda message: message["created_at"])
    return group | {
        "messages": messages,
        "since": messages[0]["created_at"][:10],
        "until": messages[-1]["created_at"][:10],
        "labels": {
            kind: [message["id"] for message in messages if letter in message["kinds"]]
            for letter, kind in KINDS.items()
        },
        "items": [{"message_ids": ids} for _, ids in sorted(items.items())],
    }


def _labels(labels: str, id: str, tagged: dict[str, str], items: dict[int, list[str]]) -> Row:
    """A message's label fields. Its tag is added to `tagged`, and its id to its item."""
    fields: Row = {"kinds": "", "importance": 0, "reactions": 0}
    fields |= {relation: [] for relation in _RELATIONS.values()}
    for label in labels.split():
        mark, rest = label[0], label[1:]
        if found := re.fullmatch(r"([a-z]+)([123])", label):
            fields["kinds"] += found[1]
            fields["importance"] = max(fields["importance"], int(found[2]))
        elif mark == "=":
            tagged[rest] = id
        elif mark == "*":
            items[int(rest)].append(id)
        elif mark == "+":
            fields["reactions"] = int(rest)
        else:
            fields[_RELATIONS[mark]].append(tagged[rest])
    return fields


def _write(path: Path, rows: list[Row]) -> None:
    with gzip.open(path, "wt", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for split in SPLITS:
        groups = team_chats(split)
        _write(folder / f"catch-up-team-{split}.jsonl.gz", groups)
        _write(folder / f"team-{split}.jsonl.gz", [m for g in groups for m in g["messages"]])


if __name__ == "__main__":
    main()
