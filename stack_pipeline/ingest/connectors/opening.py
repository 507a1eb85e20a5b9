"""Makes the connector for a connection, with the token that the environment holds."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from stack_pipeline.core.secrets import secret_in
from stack_pipeline.core.settings.connections import ConnectionSettings, Service
from stack_pipeline.ingest.connectors.connector import Channel, Connector, Memory
from stack_pipeline.ingest.connectors.discord import Discord
from stack_pipeline.ingest.connectors.matrix import Matrix
from stack_pipeline.ingest.connectors.slack import Slack
from stack_pipeline.ingest.connectors.zulip import Zulip

CONNECTORS: dict[Service, type[Connector]] = {
    "slack": Slack,
    "discord": Discord,
    "zulip": Zulip,
    "matrix": Matrix,
}


@contextmanager
def opened(settings: ConnectionSettings, memory: Memory) -> Iterator[Connector]:
    token = secret_in(settings.token_env, "--token-env", "token")
    connector = CONNECTORS[settings.service](settings, token, memory)
    with closing(connector.client):
        yield connector


def is_wanted(channel: Channel, settings: ConnectionSettings) -> bool:
    if channel.id in settings.channels:
        return True
    return settings.direct if channel.is_direct else not settings.channels
