"""Takes the picture of Dagster's lineage view: python -m docs.images.lineage"""

import json
import re
import shutil
import subprocess
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.process import STACKS, stacks
from docs.images.capture import HERE, SAMPLE

_MARGIN = 24
_LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


def write_recent_sample(file: Path) -> Path:
    """Move the sample's days so that they end today, as a live workspace's do."""
    records = [json.loads(line) for line in SAMPLE.read_text(encoding="utf-8").split("\n") if line]
    times = [datetime.fromisoformat(record["created_at"]) for record in records]
    shift = datetime.now(UTC).date() - max(times).date()
    moved = (
        r | {"created_at": (t + shift).isoformat()} for r, t in zip(records, times, strict=True)
    )
    file.write_text("".join(json.dumps(record) + "\n" for record in moved), encoding="utf-8")
    return file


def take_picture(link: str) -> None:
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=chromium, args=[_LOOPBACK_ONLY])
        page = browser.new_page(viewport={"width": 3300, "height": 1100})
        page.goto(link)
        page.get_by_role("link", name="Lineage").first.click()
        page.get_by_text("100% filled").nth(6).wait_for()
        page.wait_for_timeout(2000)
        boxes = [node.bounding_box() for node in page.locator("foreignObject").all()]
        left, top = (min(box[axis] for box in boxes) - _MARGIN for axis in "xy")
        width = max(box["x"] + box["width"] for box in boxes) + _MARGIN - left
        height = max(box["y"] + box["height"] for box in boxes) + _MARGIN - top
        clip = {"x": left, "y": top, "width": width, "height": height}
        page.screenshot(path=HERE / "lineage.png", clip=clip)


def main(folder: Path) -> None:
    workspace = folder / "workspace"
    stacks(workspace, "run", write_recent_sample(folder / "chat.jsonl"))
    command = [STACKS, "dagster", "--port=0", f"--workspace={workspace}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            links = (re.search(r"http\S+token=\S+", line) for line in server.stderr)
            link = next(filter(None, links))[0]
            while not any(workspace.glob("digests/*.html")):  # until the daily run has ended
                time.sleep(1)
            time.sleep(3)
            take_picture(link)
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
