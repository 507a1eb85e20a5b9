"""What the gateway needs of a workspace."""

from pathlib import Path
from typing import Protocol

from stack_pipeline.core.settings import Settings


class Home(Protocol):
    settings: Settings
    root: Path
    cache: Path
    logs: Path
