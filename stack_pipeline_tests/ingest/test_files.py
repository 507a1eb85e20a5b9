import gzip
import io
import tarfile

import pytest

from stack_pipeline.core.errors import InputError
from stack_pipeline.ingest import limits
from stack_pipeline_tests.ingest.exports import ONE_OF_EACH, T, said, zipped, zulip_archive

ROWS = f"created_at,author,content\n{T},Ann,hi\n".encode()


def tarred(name, content):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv.gz": gzip.compress(ROWS)},
        {"a.tar.gz": tarred("../../escaped.csv", ROWS)},
        {"a.zip": zipped({"../../escaped.csv": ROWS, "__MACOSX/._a.json": b"\0\5"})},
        {"a.zip": zipped({"b.zip": zipped({"/escaped.csv": ROWS})})},
    ],
)
def test_archives_are_read_and_no_member_is_written_under_its_name(read, tmp_path, files):
    assert said(read(files)) == [("Ann", "hi")]
    assert not list(tmp_path.parent.rglob("escaped.csv"))


def test_a_folder_may_hold_any_mix_of_exports(read):
    files = {f"{kind}/{name}": c for kind, one in ONE_OF_EACH.items() for name, c in one.items()}
    files |= {"workspace/stacks.duckdb": "", "workspace/logs/a.csv": ROWS}
    messages = read(files | {"notes.txt": "[to do] buy flour", "photo.jpg": b"\xff\xd8"})
    assert len({message.key for message in messages}) == len(messages) == 41
    assert [name.rpartition("/")[2] for name in read.report.skipped_files] == ["notes.txt"]


def nested(depth):
    return {"a.zip": zipped(nested(depth - 1))} if depth else {"a.csv": ROWS}


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: {"a.zip": zipped({"a.json": b" " * 60_000_000})}, "unpacks to over"),
        (lambda: nested(limits.ARCHIVE_DEPTH + 1), "archives inside each other"),
        (lambda: {"a.zip": zipped({"a.csv": ROWS})[:40]}, "damaged"),
        (lambda: {"a.json": "[" * 100_000}, "nested deeper"),
        (lambda: {"a.json": '{"a":[' + '{"a":' * 600 + "1" + "}" * 600 + "]}"}, "nested deeper"),
        (lambda: zulip_archive("<div>" * 100_000), r"\.json: HTML nested deeper"),
        (lambda: {"a.json": '{"a":' * 100_000}, "nested deeper"),
        (lambda: {"a.json": [{"created_at": T, "content": "x" * 2_000_001}]}, "over the limit"),
        (lambda: {"a.csv": ROWS + b"x" * 5_000_000}, "over the limit"),
        (
            lambda: {"a.txt": "14/03/24, 10:00 - A: a\n" + ("x" * 999 + "\n") * 2100},
            "over the limit",
        ),
    ],
)
def test_input_past_a_limit_is_refused(read, make, cause):
    with pytest.raises(InputError, match=cause):
        read(make())
