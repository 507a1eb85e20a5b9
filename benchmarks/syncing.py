"""Counts the requests of a sync with nothing new: python -m benchmarks.syncing

Slack, Discord and Zulip are the tests' stand-ins. Matrix is a real Synapse, where it is installed.
"""

import os
import tempfile
from pathlib import Path
from unittest.mock import patch

import httpx2

from stack_pipeline.defs.launch import launch_run
from stack_pipeline.ingest.connectors.syncing import sync
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests import synapse
from stack_pipeline_tests.ingest.connectors.discord_stand_in import DiscordStandIn
from stack_pipeline_tests.ingest.connectors.slack_stand_in import SlackStandIn
from stack_pipeline_tests.ingest.connectors.stand_in import TOKEN, StandIn
from stack_pipeline_tests.ingest.connectors.zulip_stand_in import ZulipStandIn

CHANNELS = range(1, 101)
DAYS = 20


def fill(service: StandIn) -> None:
    """Each channel has a message a day, every fifth with a reply, so each has a recent thread."""
    service.channels = {number: f"room-{number}" for number in CHANNELS}
    for day in range(DAYS - 1, -1, -1):
        for channel in CHANNELS:
            root = service.say(f"The plan for day {day}", day + 0.1, channel=channel)
            if day % 5 == 0:
                service.say("Agreed", day + 0.1, author=2, channel=channel, thread=root)


def measure(folder: Path, connection: dict[str, str], token: str) -> None:
    os.environ[connection["token_env"]] = token
    workspace = Workspace(folder / connection["service"])
    workspace.change_settings({"engine": "rules", "connections.chat": connection})
    cells = [connection["service"]]
    for _ in ("first", "nothing new"):
        send = httpx2.Client.send
        with patch.object(httpx2.Client, "send", autospec=True, side_effect=send) as sent:
            report = sync(workspace, "chat")
        if report.error:
            raise SystemExit(report.error)
        requests, days = sent.call_count / len(CHANNELS), launch_run(workspace).days
        cells.append(f"{report.imported.new:,} | {requests:.2f} | {days}")
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    columns = "new messages | requests a channel | days analysed"
    print(f"| service | first sync: {columns} | second sync: {columns} |\n| --- |{' --: |' * 6}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for kind in (SlackStandIn, DiscordStandIn, ZulipStandIn):
            with kind() as service:
                fill(service)
                measure(folder, service.options | {"service": service.service}, TOKEN)
        if synapse.PYTHON.exists():
            with synapse.running(folder) as server:
                ann = server.user("Ann")
                for number in CHANNELS:
                    room = ann.create_room(f"room-{number}")
                    ann.say(room, "Agreed", thread=ann.say(room, "The plan for today"))
                connection = {"service": "matrix", "url": server.url, "token_env": "CHAT_TOKEN"}
                measure(folder, connection, ann.token)


if __name__ == "__main__":
    main()
