import pytest

from stack_pipeline_tests.services.delivery.hook import SECRET


def test_one_is_added_tested_changed_and_removed(hook, stacks, tmp_path):
    add = ("recipients", "add", "discord", "--secret-env", "HOOK")
    assert "no recipients" in stacks("digest", "--post").err
    assert stacks(*add).out.startswith("Added discord: discord, daily\n") and not hook.posts
    assert "--replace" in stacks(*add).err
    assert stacks(*add, "--replace", "--weekly", "Friday", "--json").json["weekly"] == "friday"
    assert stacks("recipients", "test", "discord").status == 0 and "A test" in hook.text
    assert SECRET not in stacks("config").out
    assert stacks("digest", "--post", "--since", "7d").status == 2

    (tmp_path / "address").write_text(f"{hook.url}\n")
    stacks("recipients", "add", "webhook", "--secret-file", tmp_path / "address")
    assert stacks("recipients", "test", "webhook").status == 0 and len(hook.posts) == 2
    listed = stacks("recipients", "--json")
    assert [one["name"] for one in listed.json] == ["discord", "webhook"]
    assert SECRET not in listed.out
    assert [stacks("recipients", "remove", one["name"]).status for one in listed.json] == [0, 0]
    assert stacks("recipients", "--json").json == []


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("slack", "needs --secret-env"),
        ("slack --secret-env UNSET", "UNSET is not set"),
        ("slack --secret-env {url}", "takes a name, not the secret"),
        ("slack --secret-file {url}", "file cannot be read"),
        ("slack --secret-file a --secret-env HOOK", "give one of"),
        ("teams --url {url}", "its address is a secret"),
        ("teams --secret-env WORD", "WORD must be an http(s) address"),
        ("slack --secret-env HOOK --to news", "leave out --to"),
        ("slack --secret-env HOOK --weekly soon", "'monday'"),
        ("zulip --secret-env WORD --url {url} --to news", "needs --sender"),
        ("matrix --secret-env WORD --url {url} --to news", "#name:server"),
        (f"email --url smtp://a:{SECRET}@127.0.0.1 --to a@b.test --sender a@b.test", "no password"),
        ("email --url smtp://127.0.0.1 --to a@b.test,c@b.test --sender a@b.test", "one address"),
    ],
)
def test_what_is_missing_is_said_and_no_secret(
    hook, stacks, workspace, monkeypatch, arguments, said
):
    monkeypatch.setenv("WORD", SECRET)
    refused = stacks("recipients", "add", *arguments.format(url=hook.url).split())
    assert refused.status == 2 and said in refused.err and SECRET not in refused.err
    assert not workspace.root.exists()
