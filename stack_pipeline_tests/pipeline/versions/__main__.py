"""Records the present versions' results: `python -m stack_pipeline_tests.pipeline.versions`."""

import json
import sys
import tempfile
from pathlib import Path

from stack_pipeline.core.settings import Settings
from stack_pipeline.pipeline.encodings import encoding_version
from stack_pipeline_tests.pipeline.versions import snapshot as stages

with tempfile.TemporaryDirectory() as scratch:
    folder, version = Path(scratch), encoding_version(Settings())
    before = json.loads(stages.RECORDED.read_bytes()) if stages.RECORDED.exists() else {}
    if before.get("encodings") != version:
        stages.record_encodings(folder / "new")
    elif not stages.encoder_agrees(folder / "encoder"):
        sys.exit("The encodings have changed: raise VERSION in pipeline/encodings.py.")
    recorded = {"encodings": version}
    for engine in stages.ENGINES:
        recorded[engine] = stages.snapshot(stages.analysed(folder / engine, engine))
        if before and (changed := stages.changed_stages(engine, recorded[engine])):
            sys.exit(f"The results of {changed[0]} have changed: raise its version.")
    stages.RECORDED.write_text(json.dumps(recorded, indent=1) + "\n")
