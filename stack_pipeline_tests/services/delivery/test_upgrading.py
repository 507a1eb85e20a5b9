"""The setting `digest.webhook_url` of earlier releases becomes a recipient."""

import stat

import duckdb
import pytest

from stack_pipeline.services.delivery.posting import post_digests
from stack_pipeline.services.forgetting import find_subject, forget
from stack_pipeline.services.sharing import mark
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.chat import analyse, sample_records
from stack_pipeline_tests.release.workspaces import FOLDER, unpack
from stack_pipeline_tests.services.delivery.hook import SECRET
from stack_pipeline_tests.services.delivery.test_outbox import decided
from stack_pipeline_tests.services.delivery.test_privacy import BOARD
from stack_pipeline_tests.services.told import Said, tell


def store_webhook(workspace, address, more=""):
    with workspace.settings_file.open("a", encoding="utf-8") as file:
        file.write(f'\n[digest]\nwebhook_url = "{address}"\n{more}')


@pytest.mark.parametrize("days_behind", [0, 1])
def test_format_6_goes_on_from_its_last_written_day(workspace, hook, days_behind):
    unpack(FOLDER / "6.zip", workspace.root)
    store_webhook(workspace, hook.url)
    with duckdb.connect(workspace.database.path, read_only=True) as connection:
        sql = "SELECT day, count(*) FROM messages GROUP BY 1 ORDER BY 1 DESC"
        days = connection.execute(sql).fetchall()
    workspace.digests.mkdir()
    (workspace.digests / f"{days[days_behind][0]}.html").write_text("<title>Digest of a day")
    workspace = Workspace(workspace.root)
    mark(workspace, "public", (), all_unstated=True)

    if not days_behind:
        forget(workspace, find_subject(workspace, message=sample_records()[0]["id"])[0])
        assert not list(workspace.digests.iterdir())
        workspace.change_settings({"engine": "rules"})
        analyse(workspace)
    assert post_digests(workspace)[0].messages == days[0][1] * days_behind
    tell(workspace, decided(1, day=-1))
    assert post_digests(workspace)[0].messages == 1
    assert len(hook.posts) == 1 + days_behind


def test_it_keeps_its_deliveries_and_what_it_was_allowed(workspace, hook, stacks):
    tell(workspace, decided(1))
    stacks("recipients", "add", "webhook", "--name", "webhook_url", "--secret-env", "HOOK")
    assert stacks("digest", "--post").status == 0 and "gadget1" in hook.text
    tell(workspace, Said("pay1", "The merger doubles your pay.", "announcement", more=BOARD))
    workspace.settings_file.unlink()
    grant = f'[sharing.webhook_url]\nalso = ["{BOARD["conversation_id"]}"]'
    store_webhook(workspace, hook.url, grant)
    hook.posts.clear()
    assert stacks("digest", "--post").status == 0
    assert "doubles your pay" in hook.text and "gadget1" not in hook.text


def test_the_address_is_kept_only_in_a_private_file(workspace, hook, stacks):
    unpack(FOLDER / "14.zip", workspace.root)
    store_webhook(workspace, hook.url)
    shown = [stacks(*command.split()) for command in ("config", "recipients --json", "sharing")]
    assert all(one.status == 0 and "webhook_url" in one.out for one in shown)
    assert not any(SECRET in one.out + one.err for one in shown)
    files = (file for file in workspace.root.rglob("*") if file.is_file())
    [kept] = (file for file in files if SECRET.encode() in file.read_bytes())
    assert (kept.name, stat.S_IMODE(kept.stat().st_mode)) == ("webhook_url.secret", 0o600)
    assert stacks("recipients", "test", "webhook_url").status == 0 and "A test" in hook.text
    refused = stacks("config", "digest.webhook_url", hook.url)
    assert refused.status == 2 and SECRET not in refused.err


def test_an_empty_address_makes_no_recipient(workspace):
    workspace.create()
    store_webhook(workspace, "")
    assert Workspace(workspace.root).settings.recipients == {}
    assert "webhook_url" not in workspace.settings_file.read_text(encoding="utf-8")
