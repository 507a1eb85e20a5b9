"""What each stage makes of one chat, to be compared with what was recorded for its version.

Eight-bit arithmetic differs a little between processors. So the stages are given the recorded
encodings, and the encoder is compared with those by itself, within a tolerance.
"""

import json
import math
import re
from pathlib import Path

import numpy as np

from stack_pipeline.core.ids import digest
from stack_pipeline.pipeline.encodings import Encodings, encode_texts, encoding_version
from stack_pipeline.pipeline.plan import STAGES, stage_versions
from stack_pipeline.store.db.database import select
from stack_pipeline.store.results.encodings import load_encodings
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.chat import analyse, record, sample_records

RECORDED = Path(__file__).with_name("recorded.json")
ENCODINGS = Path(__file__).with_name("encodings.parquet")
ENGINES = ("local", "rules")
_FLOAT = re.compile(r"-?\d+\.\d+(?:e-?\d+)?")
_ROUNDED_BYTES = ("profile", "vectors")
_OTHER_KINDS = (
    ("ines", "¿Alguien sabe cuándo arreglan el ascensor del edificio?"),
    ("pau", "Lo cambian el martes, según la administradora de la finca"),
    ("olena", "Принтер на третьому поверсі знову не друкує наліпки"),
    ("li", "三楼的打印机又卡纸了，墨盒也快用完了"),
    (
        "pau",
        "@olena try this:\n```\nlpadmin -x labels\n```\n> it worked in 3.8.1\nSee https://b.io/x",
    ),
    *(("bz", f"Bug {70 + n % 3}: Login crashes https://b.io/{70 + n % 3}") for n in range(8)),
)


def chat():
    """The sample's start, with other languages, code and a feed."""
    others = (
        record(f"other{at}", 400 * at, text, author, conversation_name="other")
        for at, (author, text) in enumerate(_OTHER_KINDS)
    )
    return [*sample_records()[:250], *others]


def record_encodings(root):
    """Write what the encoder now makes of the chat's texts."""
    workspace = Workspace(root)
    texts = [one["content"] for one in chat()]
    Encodings(workspace).store(encode_texts(texts, workspace.settings))
    with workspace.database.read() as connection:
        rows = connection.sql("SELECT * EXCLUDE (model) FROM encodings ORDER BY text_hash")
        rows.write_parquet(str(ENCODINGS), compression="zstd")


def analysed(root, engine):
    """A workspace with the chat's results, made from the recorded encodings."""
    workspace = _with_recorded_encodings(root, engine)
    analyse(workspace, chat())
    return workspace


def snapshot(workspace):
    """Each stage's version, with a fingerprint of each column that it writes."""
    versions = stage_versions(workspace.settings)
    with workspace.database.read() as connection:
        return {
            name: {
                "version": versions[name],
                "columns": {
                    f"{table}.{field}": _fingerprint(field, values)
                    for table in stage.tables
                    for field, values in _columns(connection, table).items()
                },
            }
            for name, stage in STAGES.items()
        }


def changed_stages(engine, now):
    """The stages whose results differ from the recorded ones though their version does not."""
    recorded = json.loads(RECORDED.read_bytes())[engine]
    return [
        name
        for name, own in now.items()
        if own["version"] == recorded[name]["version"]
        and not _agree(own["columns"], recorded[name]["columns"])
    ]


def encoder_agrees(root):
    """Whether the encoder still gives the chat's texts their recorded encodings."""
    workspace, texts = _with_recorded_encodings(root, "local"), [one["content"] for one in chat()]
    with workspace.database.read() as connection:
        recorded = load_encodings(connection, encoding_version(workspace.settings), texts)
    now = encode_texts(list(recorded), workspace.settings)
    kinds = {
        "sentence_vector": "i1",
        "point_vector": "i1",
        "quotation_scores": "<f2",
        "title_scores": "u1",
    }
    for field, kind in kinds.items():
        old, new = (
            np.frombuffer(b"".join(getattr(own[text], field) for text in recorded), kind).astype(
                float
            )
            for own in (recorded, now)
        )
        if len(old) != len(new) or not np.corrcoef(old, new)[0, 1] > 0.995:
            return False
    same_headline = [
        now[text].headlines.partition("\n")[0] == own.headlines.partition("\n")[0]
        for text, own in recorded.items()
    ]
    return np.mean(same_headline) > 0.9 and all(
        now[text].title_words == own.title_words for text, own in recorded.items()
    )


def _with_recorded_encodings(root, engine):
    workspace = Workspace(root)
    workspace.change_settings({"engine": engine})
    with workspace.database.write() as connection:
        sql = "INSERT INTO encodings BY NAME SELECT *, ? AS model FROM read_parquet(?)"
        connection.execute(sql, [encoding_version(workspace.settings), str(ENCODINGS)])
    return workspace


def _columns(connection, table):
    order = "day, piece" if table == "search_index" else "ALL"
    rows = select(connection, f"FROM {table} ORDER BY {order}")
    # The index's digest covers its vectors, whose last bits may differ.
    return {field: [row[field] for row in rows] for field in rows[0] if field != "digest"}


def _fingerprint(field, values):
    """A hash of all but the decimal numbers, and a weighted mean of those."""
    if field in _ROUNDED_BYTES:
        text, numbers = repr([*map(len, values)]), np.frombuffer(b"".join(values), "i1") / 127
    else:
        text, numbers = _FLOAT.sub("#", repr(values)), [*map(float, _FLOAT.findall(repr(values)))]
    weights = 1 + np.arange(len(numbers)) % 7
    return [digest(text), round(float(np.abs(numbers) @ weights / (weights.sum() or 1)), 6)]


def _agree(now, recorded):
    return now.keys() == recorded.keys() and all(
        text == recorded[name][0] and math.isclose(mean, recorded[name][1], abs_tol=2e-4)
        for name, (text, mean) in now.items()
    )
