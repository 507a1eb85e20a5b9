"""A file is read as it was written, or the import says what is in doubt and names --encoding."""

import pytest

from stack_pipeline.core.errors import InputError
from stack_pipeline.ingest.importing import import_paths
from stack_pipeline_tests.ingest.exports import T, archived, said, write

CZECH = ("Jiří Dvořák", "Příliš brzy, sejdeme se ve čtvrtek u řeky.")


def table(row, encoding):
    return f"created_at;author;content\n{T};{';'.join(row)}\n".encode(encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_unicode_needs_no_option_and_ignores_it(workspace, tmp_path, encoding):
    folder = write(tmp_path / "export", {"a.csv": table(CZECH, encoding)})
    for option in (None, "cp1251"):
        assert import_paths(workspace, [folder], encoding=option).guessed_encodings == []
        assert said(archived(workspace)) == [CZECH]


@pytest.mark.parametrize(
    ("encoding", "row"),
    [
        ("cp1250", CZECH),
        ("cp1251", ("Иван", "Привет, как у вас дела?")),
        ("cp1252", ("Jürgen", "Schöne Grüße, wir treffen uns später in der Bäckerei.")),
        ("cp1254", ("Ayşe Yılmaz", "Yarın sabah toplantı için buluşalım, değil mi?")),
    ],
)
def test_a_code_page_is_detected_and_the_guess_is_reported(read, encoding, row):
    assert said(read({"a.csv": table(row, encoding)})) == [row]
    assert read.report.describe().startswith("1 new message. Not UTF-8, so read by a guess: a.csv")
    assert "--encoding" in read.report.describe()


@pytest.mark.parametrize("row", [("Åsa", "hej då"), ("Bo", "£5"), ("A", "Grüße")])
def test_a_few_western_accents_need_no_option(read, row):
    assert said(read({"a.csv": table(row, "cp1252")})) == [row]


@pytest.mark.parametrize("row", [("Ann", "à demain"), ("Ann", "è così")])
def test_accents_that_may_be_of_another_code_page_need_the_option(workspace, tmp_path, row):
    folder = write(tmp_path / "export", {"a.csv": table(row, "cp1252")})
    with pytest.raises(InputError, match=r"a\.csv: its text is not valid utf-8.* --encoding"):
        import_paths(workspace, [folder])
    import_paths(workspace, [folder], encoding="cp1252")
    assert said(archived(workspace)) == [row]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", f'{{"created_at": {T}, "content": "déjà vu, caf'),
        ("a.txt", "3/14/26, 9:00\u202fPM - Ann: Привет, caf"),
    ],
)
def test_mixed_encodings_that_fit_no_code_page_are_refused(parse, name, content):
    with pytest.raises(InputError, match=rf"{name}: its text is not valid utf-8.* --encoding"):
        parse({name: content.encode() + b'\xe9 au lait"}\n'})


@pytest.mark.parametrize("text", ["Привет", "Grüße aus München", "it’s done 🎉", "明天见"])
@pytest.mark.parametrize("rows", [1, 200])
def test_utf_8_with_a_stray_byte_is_refused_and_not_garbled(parse, text, rows):
    valid = "created_at,content\n" + f"{T},{text}\n" * rows + f"{T},caf"
    with pytest.raises(InputError, match=r"a\.csv: its text is not valid utf-8.* --encoding"):
        parse({"a.csv": valid.encode() + b"\xe9 au lait\n"})


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gb18030", "三楼的打印机又卡纸了，墨盒也快用完了，我们明天上午开会讨论一下"),
        ("cp932", "明日の会議は十時からです。資料を準備しておいてください"),
        ("cp949", "내일 회의는 열 시에 시작합니다. 자료를 준비해 주세요"),
        ("cp874", "พรุ่งนี้เราจะประชุมกันตอนสิบโมงเช้า กรุณาเตรียมเอกสารมาด้วย"),
    ],
)
def test_a_code_page_whose_bytes_often_pass_for_utf_8_is_still_read(read, encoding, text):
    assert said(read({"a.csv": table(("Ann", text), encoding)})) == [("Ann", text)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", table(CZECH, "cp1250")),
        ("#ovens/2026-03-02.log", f"[10:01] <Jiří> {CZECH[1]}\n".encode("cp1250")),
    ],
)
def test_importing_again_in_the_right_encoding_corrects_in_place(
    workspace, tmp_path, name, content
):
    folder = write(tmp_path / "export", {name: content})
    import_paths(workspace, [folder], encoding="cp1251")
    (garbled,) = archived(workspace)
    report = import_paths(workspace, [folder], encoding="cp1250")
    (right,) = archived(workspace)
    assert (right.key, right.content, report.edited) == (garbled.key, CZECH[1], 1)


def test_colours_do_not_hide_the_code_page_of_an_irc_log(parse):
    log = "[10:01] <ann> \x0304привет, как у вас дела\x0f\n".encode("cp1251")
    assert said(parse({"#ovens/2026-03-02.log": log})) == [("ann", "привет, как у вас дела")]


@pytest.mark.parametrize("command", ["import", "run"])
def test_both_commands_take_the_option(stacks, workspace, tmp_path, command):
    workspace.change_settings({"engine": "rules"})
    workspace.save_settings()
    folder = write(tmp_path / "export", {"a.csv": table(("Ann", "à demain"), "cp1252")})
    stacks(command, str(folder), "--encoding", "latin-1")
    assert said(archived(workspace)) == [("Ann", "à demain")]


@pytest.mark.parametrize("name", ["klingon", "base64"])
def test_an_unknown_encoding_is_refused(workspace, tmp_path, name):
    with pytest.raises(InputError, match="--encoding takes a name"):
        import_paths(workspace, [tmp_path], encoding=name)
