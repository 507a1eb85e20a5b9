import gc
import json
import os
import shutil
import signal
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import dagster as dg
import pytest
from filelock import FileLock
from platformdirs import user_cache_path

from stack_pipeline.cli.main import main
from stack_pipeline.defs.launch import launch_run
from stack_pipeline.ingest.importing import import_paths
from stack_pipeline.models.transformer import Transformer
from stack_pipeline.store.db import schema
from stack_pipeline.store.db.database import Database
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.chat import SAMPLE

gc.set_threshold(100_000)  # As the command does: walking all that is imported is slow.


@pytest.fixture(autouse=True, scope="session")
def sealed_environment(tmp_path_factory):
    """No test can reach a model's API, report to Dagster or touch the user's own workspace."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("ANTHROPIC_", "OPENAI_", "EPISODE_", "STACKS_", "DAGSTER_")):
                patch.delenv(name)
        patch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")
        patch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9")
        patch.setenv("DAGSTER_DISABLE_TELEMETRY", "1")
        # A test that moves the home folder would wait seconds for the secret rules to compile.
        patch.setenv("KF_RULE_CACHE_DIR", str(user_cache_path("kingfisher") / "rule-cache"))
        patch.setenv("STACKS_WORKSPACE", str(tmp_path_factory.mktemp("default") / "workspace"))
        yield


@pytest.fixture(autouse=True, scope="session")
def ready_made_databases(tmp_path_factory):
    """Copying an empty database is much faster than migrating one for every test."""
    empty, migrations = Database(tmp_path_factory.mktemp("empty") / "db"), schema.MIGRATIONS
    create = Database._create
    create(empty)

    def copy(database):
        if schema.MIGRATIONS is migrations:
            shutil.copyfile(empty.path, database.path)
        else:
            create(database)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Database, "_create", copy)
        yield


def reusing_engines(connect):
    """Dagster makes an engine for each query, and so compiles each statement again and again."""

    @cache
    def engine_for(*args, **kwargs):
        with connect(*args, **kwargs) as connection:
            return connection.engine

    return lambda *args, **kwargs: engine_for(*args, **kwargs).begin()


@pytest.fixture(autouse=True, scope="session")
def quick_dagster(tmp_path_factory, sealed_environment):
    """Makes Dagster cheaper in this process. The tests that start a process have it as it is."""
    empty, open_instance = tmp_path_factory.mktemp("dagster"), dg.DagsterInstance.from_config
    (empty / "dagster.yaml").write_text("telemetry: {enabled: false}")
    with open_instance(str(empty)) as instance:
        assert instance.schedule_storage and not instance.get_runs() + instance.all_asset_keys()
        with instance.event_log_storage.run_connection("no-run"):  # Each run has such a file.
            shard = Path(instance.event_log_storage.path_for_shard("no-run"))
    empty_shard = shard.read_bytes()
    shard.unlink()

    def with_ready_made_shards(log):
        def connect(run_id):
            if not (file := Path(log.path_for_shard(run_id))).exists():
                file.write_bytes(empty_shard)
                log._initialized_dbs.add(run_id)
            return type(log).run_connection(log, run_id)

        return connect

    def copy(home):
        if not Path(home, "history").exists():
            for file in empty.rglob("*.db"):
                (own := Path(home) / file.relative_to(empty)).parent.mkdir(
                    parents=True, exist_ok=True
                )
                shutil.copyfile(file, own)
        instance = open_instance(home)
        log = instance.event_log_storage
        log.run_connection = reusing_engines(with_ready_made_shards(log))
        log.index_connection = reusing_engines(log.index_connection)
        log.has_secondary_index = cache(log.has_secondary_index)
        log.has_asset_key_col = cache(log.has_asset_key_col)
        return instance

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dg.DagsterInstance, "from_config", copy)
        patch.setattr("stack_pipeline.defs.in_process.NAMED_BY_COMMAND", 2)
        yield


_states = {}  # by a transformer's layers and a text's tokens
_TESTS_OF_MODELS = {"models", "training", "pipeline", "benchmarks"}


@pytest.fixture(autouse=True, scope="module")
def remembered_texts(request):
    """A transformer reads each text once in this process, but in the tests of its results."""
    run_layers = Transformer._run_layers

    def run_new(transformer, texts):
        known = _states.setdefault(tuple(transformer._layers), {})
        new = [text for text in map(tuple, texts) if text not in known]
        known.update(zip(new, run_layers(transformer, [*map(list, new)]), strict=True))
        return [known[tuple(text)].copy() for text in texts]

    with pytest.MonkeyPatch.context() as patch:
        if request.path.relative_to(Path(__file__).parent).parts[0] not in _TESTS_OF_MODELS:
            patch.setattr(Transformer, "_run_layers", run_new)
        yield


@pytest.fixture(autouse=True)
def default_sigterm():
    """Dagster leaves it with SIGINT's handler. In a background job, that is to ignore it."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


@pytest.fixture
def workspace(tmp_path):
    """One that does not exist yet. `stacks` and `analysed` use the same folder."""
    return Workspace(tmp_path / "workspace")


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def rows(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.split("\n") if line]


@pytest.fixture
def stacks(workspace, capsys):
    """Runs the real command in this process: `stacks("export", "messages").rows`."""

    def run(*arguments, root=workspace.root):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([*map(str, arguments), "--workspace", str(root)])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def analysed_once(tmp_path_factory, sealed_environment):
    """The sample, analysed with the defaults. Shared, so only read it."""
    own = tmp_path_factory.getbasetemp()
    root = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "sample"
    with FileLock(root.with_suffix(".lock")):  # The first worker to ask makes it for all.
        if not root.exists():
            import_paths(Workspace(root), [SAMPLE])
            launch_run(Workspace(root))
    return Workspace(root)


@pytest.fixture
def analysed(analysed_once, workspace):
    """A copy of the analysed sample that a test may change."""
    shutil.copytree(analysed_once.root, workspace.root)
    return Workspace(workspace.root)
