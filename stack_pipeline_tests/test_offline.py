"""With the defaults, neither we nor a library reach the network or leave an id behind."""

import os
import shlex
import sys

import pytest
from huggingface_hub.constants import HF_HOME, HF_HUB_CACHE

from stack_pipeline.core.settings.analysis import EmbeddingSettings
from stack_pipeline.models.files import model_files, reader_files
from stack_pipeline_tests.chat import record, write_lines
from stack_pipeline_tests.watching import NOTHING, can_watch, watched

pytestmark = pytest.mark.skipif(
    not can_watch(), reason="needs Linux's unshare, and the right to make a network namespace"
)

TOKEN = "gl" + "pat-" + "x7Kq2mZ9vB4nR8tL1wYc"  # Only the library's native rules know this kind.
CHAT = [
    record("a", 0, "Should the billing database move to Postgres this spring?"),
    record("b", 40, "Decision: we move the billing database to Postgres in April.", "bob"),
    record("c", 60, f"The migration can read the repository with {TOKEN}"),
]
STACKS = [sys.executable, "-m", "stack_pipeline"]
VISITOR = """
import asyncio, os, sys
from mcp import Client, StdioServerParameters
from stack_pipeline.text.masking import mask_secrets

async def assistant():
    arguments = ["-m", "stack_pipeline", "mcp"]
    server = StdioServerParameters(command=sys.executable, args=arguments, env={**os.environ})
    async with Client(server) as client:
        assert not (await client.call_tool("search", {"query": "billing"})).is_error

asyncio.run(assistant())
print(mask_secrets(sys.argv[1]))
"""
CHATTERBOX = """
import os, pathlib, socket, urllib.parse
proxy = urllib.parse.urlsplit(os.environ["https_proxy"])
with socket.create_connection((proxy.hostname, proxy.port)) as connection:
    connection.sendall(b"hello")
    connection.recv(1)
with socket.socket(type=socket.SOCK_DGRAM) as own:
    own.bind(("127.0.0.1", 0))
    own.sendto(b"hello", own.getsockname())
(pathlib.Path.home() / "id").touch()
"""


def test_nothing_leaves_the_machine(tmp_path):
    model_files(EmbeddingSettings()), reader_files("")  # the two downloads
    commands = [
        [*STACKS, "run", str(write_lines(tmp_path / "chat.jsonl", CHAT))],
        [*STACKS, "ask", "Where does the billing database go?"],
        [sys.executable, "-c", VISITOR, TOKEN],
    ]
    output, traces = watched(
        ["sh", "-c", " && ".join(map(shlex.join, commands))],
        tmp_path / "home",
        STACKS_WORKSPACE=tmp_path / "workspace",
        HF_HOME=HF_HOME,
        HF_HUB_CACHE=HF_HUB_CACHE,
        KF_RULE_CACHE_DIR=os.environ["KF_RULE_CACHE_DIR"],
        ANTHROPIC_API_KEY="a key alone sends nothing",
        OPENAI_API_KEY="a key alone sends nothing",
    )
    assert "Postgres in April" in output and output.rstrip().endswith("[secret]")
    assert traces == NOTHING


@pytest.mark.parametrize("package", ["benchmarks", "training"])
def test_our_scripts_may_import_onnxruntime_first(package, tmp_path):
    command = [sys.executable, "-c", f"import {package}, onnxruntime"]
    assert watched(command, tmp_path / "home")[1] == NOTHING


def test_the_watch_sees_a_report_and_an_id(tmp_path):
    _, traces = watched([sys.executable, "-c", CHATTERBOX], tmp_path / "home")
    assert traces == NOTHING | {"proxied": ["hello"], "datagrams": 1, "written": ["id"]}
