"""Makes the connector for a connection, with the token that the environment holds."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

from stack_pipeline.core.errors import InputError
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
    connector = CONNECTORS[settings.service](settings, _token(settings.token_env), memory)
    with closing(connector.client):
        yield connector


def is_wanted(channel: Channel, settings: ConnectionSettings) -> bool:
    if channel.id in settings.channels:
        return True
    return settings.direct if channel.is_direct else not settings.channels


def _token(variable: str) -> str:
    if not (token := os.environ.get(variable, "").strip()):
        # Anything but a usual name may be the token itself, given by mistake.
        if variable.replace("_", "").isalnum() and variable.isupper():
            raise InputError(f"the variable {variable} is not set; it should hold the token")
        raise InputError("no variable has that name; --token-env takes a name, not the token")
    if not (token.isascii() and token.isprintable()):
        raise InputError(f"the token in {variable} has characters that no token has")
    return token
