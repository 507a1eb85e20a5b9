"""An invented chat, and how each format writes it."""

import csv
import io
import json
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from stack_pipeline_tests.ingest import exports as x

START = datetime(2026, 3, 20, 9, tzinfo=UTC)
NAMES = ("Ann Ash", "Bo Birch", "Cy Cedar")
NICKS = ("ann", "bo", "cy")
_THINGS = ("rye", "spelt", "the oven", "the mill", "the van", "the till", "the starter")


@dataclass(frozen=True)
class Line:
    number: int
    at: datetime
    who: int
    text: str = ""
    mention: int | None = None
    has_photo: bool = False
    is_edited: bool = False
    is_deleted: bool = False

    def words(self, names):
        return self.text if self.mention is None else f"@{names[self.mention]} {self.text}"


def line(number, second, who, text, **more):
    return Line(number, START + timedelta(seconds=second, milliseconds=250), who, text, **more)


def dialogue(count, first=1):
    """Two people in turns, every 70 seconds, and each says something new."""
    numbers = range(first, first + count)
    return [line(n, 70 * n + 3, n % 2, f"tray {n} is in the oven") for n in numbers]


def random_chat(random, count):
    """Often several messages in a minute, with repeats, photos and mentions among them."""
    lines, at = [], START
    for number in range(1, count + 1):
        at += timedelta(seconds=random.choice([1, 2, 9, 30, 200, 5000]))
        at = at.replace(microsecond=random.choice([0, 120_000, 731_000]))
        who, text = number % 2, f"{random.choice(_THINGS)} needs {number} more"
        more = random.choice([{}, {}, {}, {"mention": 2}, {"has_photo": True}])
        if random.random() < 0.3:
            who, text, more = random.choice([0, 0, 2]), "ok", {}
        lines.append(Line(number, at, who, text, **more))
    return lines


def iphone(lines, name="Ovens", names=NAMES):
    def text(one):
        if one.is_deleted:
            return "\u200eThis message was deleted."
        photo = f" \u200e<attached: 0000{one.number:04}-PHOTO.jpg>" * one.has_photo
        return one.words(names) + photo + " \u200e<This message was edited>" * one.is_edited

    rows = [f"[{one.at:%d/%m/%Y, %H:%M:%S}] {names[one.who]}: {text(one)}\r\n" for one in lines]
    banner = (
        f"[{lines[0].at:%d/%m/%Y}, 00:00:00] {name}: \u200eMessages are end-to-end encrypted.\r\n"
    )
    return {f"WhatsApp Chat - {name}.zip": x.zipped({"_chat.txt": banner + "".join(rows)})}


def android(lines, name="Ovens", names=NAMES, hours=0):
    def text(one):
        if one.is_deleted:
            return "Diese Nachricht wurde gelöscht"
        words = one.words(["4915501", "4915502", "4915503"])
        mark = " <Diese Nachricht wurde bearbeitet>" * one.is_edited
        return "<Medien ausgeschlossen>" if one.has_photo else words + mark

    rows = [
        f"{one.at + timedelta(hours=hours):%d.%m.%y, %H:%M} - {names[one.who]}: {text(one)}\n"
        for one in lines
    ]
    return {f"WhatsApp Chat mit {name}.txt": "".join(rows)}


def other_android(lines):
    """The phone of someone who has other names for everything, and lives elsewhere."""
    return android(lines, "Backstube", ("Annie", "Bobo", "+49 155 03"), hours=-6)


def whatsapp_web(lines):
    names = ("You", *NAMES[1:])
    rows = [
        f"[{one.at:%m/%d/%y, %I:%M:%S %p}] {names[one.who]}: "
        f"{'<image omitted> ' * one.has_photo}{one.words(names)}\n"
        for one in lines
    ]
    return {"web/chat.txt": "".join(rows), "web/chat.md": "# WhatsApp Chat Export: Ovens\n"}


def discord_json(lines, **channel):
    messages = [
        x.discord_message(
            one.number,
            one.words(NAMES),
            "Reply",
            timestamp=one.at.isoformat(),
            author={"id": str(70 + one.who), "name": NICKS[one.who], "nickname": NAMES[one.who]},
            attachments=[{"fileName": "a b.jpg"}] * one.has_photo,
            reference={"messageId": str(10**18 + one.number - 1)},
        )
        for one in lines
    ]
    channel = {"id": "500000"} | channel
    return {f"{channel['id']}.json": x.discord(*messages, **channel)}


def discord_csv(lines, name="Bakery - Text - ovens [500000]", clock="%Y-%m-%dT%H:%M:%S.%f0+00:00"):
    rows = [
        (70 + one.who, NICKS[one.who], f"{one.at:{clock}}", one.words(NICKS), photo, "")
        for one in lines
        for photo in ["https://example.org/a_b.jpg" * one.has_photo]
    ]
    header = ("AuthorID", "Author", "Date", "Content", "Attachments", "Reactions")
    return {f"{name}.csv": _table([header, *rows])}


def old_discord_csv(lines):
    return discord_csv(lines, clock="%d-%b-%y %I:%M %p")


def telegram_json(lines, name="Ovens"):
    messages = [
        x.telegram_message(one.number, one.words(NICKS), date_unixtime=str(int(one.at.timestamp())))
        | {"from": NAMES[one.who], "from_id": f"user{one.who + 1}"}
        for one in lines
    ]
    return {"result.json": x.telegram(*messages, name=name)}


def telegram_html(lines, name="Old ovens"):
    messages = "".join(
        f'<div class="message default" id="message{one.number}"><div class="body">'
        f'<div class="date details" title="{one.at:%d.%m.%Y %H:%M:%S} UTC+00:00"></div>'
        f'<div class="from_name">{NAMES[one.who]}</div>'
        f'<div class="text">{one.words(NICKS)}</div></div></div>'
        for one in lines
    )
    header = f'<div class="page_header"><div class="text bold">{name}</div></div>'
    page = f'<html>{header}<div class="page_body chat_page">{messages}</div></html>'
    return {"messages.html": page}


def irssi(lines, channel="ovens"):
    rows = [f"{one.at:%Y-%m-%d %H:%M} < {NICKS[one.who]}> {one.words(NICKS)}\n" for one in lines]
    return {f"#{channel}.log": "".join(rows)}


def weechat(lines, late=0):
    rows = [
        f"{one.at + timedelta(seconds=late):%Y-%m-%d %H:%M:%S}\t@{NICKS[one.who]}\t"
        f"{one.words(NICKS)}\n"
        for one in lines
    ]
    return {"irc.libera.#ovens.weechatlog": "".join(rows)}


def messenger(lines):
    messages = [
        {"sender_name": NAMES[one.who], "timestamp_ms": _ms(one), "content": one.words(NAMES)}
        for one in reversed(lines)
    ]
    return x.messenger(*messages)


def messenger_encrypted(lines):
    messages = [
        {"senderName": NAMES[one.who], "timestamp": _ms(one), "text": one.words(NAMES)}
        for one in lines
    ]
    return {"Ovens_1.json": {"participants": NAMES, "threadName": "Ovens_1", "messages": messages}}


def records(lines, channel="ovens", has_ids=False):
    return {
        f"{channel}.jsonl": "\n".join(
            json.dumps(
                {"created_at": one.at.isoformat(), "author": NAMES[one.who], "text": one.text}
                | {"channel": channel}
                | ({"id": f"m{one.number}"} if has_ids else {})
            )
            for one in lines
        )
    }


def records_with_ids(lines):
    return records(lines, has_ids=True)


def spreadsheet(lines, hours=0):
    rows = [
        (f"{one.at + timedelta(hours=hours):%Y-%m-%d %H:%M:%S}", NAMES[one.who], one.text, "ovens")
        for one in lines
    ]
    return {"ovens.csv": _table([("timestamp", "author", "text", "channel"), *rows])}


def local_spreadsheet(lines):
    return spreadsheet(lines, hours=2)


def _ms(one):
    return round(one.at.timestamp() * 1000)


def _table(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()
