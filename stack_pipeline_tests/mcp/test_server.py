import asyncio
import os
import sys
from hashlib import sha256

from mcp import Client, StdioServerParameters

from stack_pipeline.mcp.server import build_server


def test_an_assistant_reads_the_archive_over_stdio_and_changes_nothing(analysed):
    def fingerprint():
        return sha256(analysed.database.path.read_bytes()).digest()

    async def session():
        arguments = ["-m", "stack_pipeline", "mcp", "--workspace", str(analysed.root)]
        command = StdioServerParameters(command=sys.executable, args=arguments, env={**os.environ})
        async with Client(command) as client:

            async def call(tool, **given):
                result = await client.call_tool(tool, given)
                assert not result.is_error, result.content
                return result.structured_content

            tools = (await client.list_tools()).tools
            assert {tool.name for tool in tools} == {
                "search",
                "digest",
                "stack",
                "decisions",
                "actions",
                "questions",
            }
            assert all(tool.annotations.read_only_hint for tool in tools)

            hit = (await call("search", query="order cutoff", person="Ingrid"))["stacks"][0]
            assert {match["author"] for match in hit["matches"]} == {"Ingrid Solheim"}
            ids, offset = [], 0
            while offset is not None:
                page = await call("stack", id=hit["stack_id"], offset=offset, limit=7)
                ids, offset = ids + [one["id"] for one in page["messages"]], page["next_offset"]
            assert len(set(ids)) == len(ids) == page["message_count"]
            assert set(hit["message_ids"]) <= set(ids)

            decisions = (await call("decisions", since="2026-03-12"))["decisions"]
            assert any("back to 8pm" in one["text"] for one in decisions)
            assert min(one["created_at"] for one in decisions) >= "2026-03-12"
            assert (await call("digest", since="last"))["topics"]

    before = fingerprint()
    asyncio.run(session())
    assert fingerprint() == before


def test_a_bad_call_is_explained_and_makes_no_workspace(workspace):
    async def complaint(tool, **given):
        async with Client(build_server(workspace.root)) as client:
            result = await client.call_tool(tool, given)
        assert result.is_error
        return result.content[0].text

    assert "there is no stack 'nope'" in asyncio.run(complaint("stack", id="nope"))
    assert "'soon'" in asyncio.run(complaint("decisions", since="soon"))
    assert "limit" in asyncio.run(complaint("search", query="x", limit=0))
    assert not workspace.root.exists()
