"""Parses dates with the month in words, and the words for a.m. and p.m., in many languages."""

import re
from collections.abc import Iterable, Iterator
from datetime import date
from functools import cache, lru_cache

from babel import Locale

from stack_pipeline.ingest.parsing.times import read_date

_LANGUAGES = """en es pt de fr it nl pl ru uk tr id vi th ja ko zh zh_Hant ar he hi cs sk hu ro bg
    el de_AT sv da nb fi et lv lt sl hr sr sr_Latn ca eu gl ms fil sw af is bn ta te mr gu kn ml
    ur"""
_GLIBC_MONTHS = {"mrz": 3, "aou": 8, "čen": 6, "čec": 7}  # Babel spells these differently.
# In lower case, and without spaces or dots.
_PERIODS = {
    "morning": """am vorm morgens ap fm de dop sa öö pg πμ ص قظ לפנהצ 上午 早上 清晨 凌晨 午前 오전
        पूर्वाह्न सुबह дп утра damanhã damadrugada delamañana delamadrugada inthemorning""",
    "afternoon": """pm nachm nachmittags abends ip em du odp ch ös ptg μμ م بظ بعدازظهر אחהצ 下午
        傍晚 午後 오후 अपराह्न शाम пп вечера datarde delatarde intheafternoon intheevening""",
    "noon": "中午 mittags दोपहर noon delmediodía meiodia дня",
    "night": "晚上 半夜 午夜 nachts रात atnight midnight danoite delanoche meianoite ночи",
}
PERIOD_OF = {word: period for period, words in _PERIODS.items() for word in words.split()}
_FIRST_HOUR = {"morning": 0, "afternoon": 12, "noon": 10, "night": 18}  # of the twelve it covers


def hour_of_day(hour: int, period: str) -> int:
    """Convert an hour of a 12-hour clock to the 24-hour clock. Without a period it stays."""
    if not period or hour > 12:
        return hour
    first = _FIRST_HOUR[period]
    return (first + (hour - first) % 12) % 24


@lru_cache(maxsize=4096)
def spelled_date(text: str) -> date | None:
    """Parse a date such as "Friday, May 29, 2026". Return None unless it has one reading."""
    text = " ".join(text.casefold().split())
    found = set()
    for day, weekday_agrees in _possible_dates(text):
        if weekday_agrees:  # It settles what "listopad" is: November in Prague, October in Zagreb.
            return day
        found.add(day)
    return found.pop() if len(found) == 1 else None


@cache
def month_number(name: str) -> int:
    """Return the month that a short name such as "Mär" or "3月" stands for, or 0 if unknown."""
    name = name.casefold().rstrip(".")
    if numbered := re.fullmatch(r"(\d\d?)[月월]?", name):
        return int(numbered[1])
    if name in _GLIBC_MONTHS:
        return _GLIBC_MONTHS[name]
    # A short name is a better match than the start of a long one: "mar" also begins "marraskuu".
    for width in ("abbreviated", "wide"):
        for language in _LANGUAGES.split() if len(name) > 2 else ():
            forms = Locale.parse(language).months.values()
            names = [(n, one.casefold()) for form in forms for n, one in form[width].items()]
            if len(found := {number for number, one in names if one.startswith(name)}) == 1:
                return int(found.pop())
    return 0


def _possible_dates(text: str) -> Iterator[tuple[date, bool]]:
    for language in _LANGUAGES.split():
        weekdays, months = _names(language)
        weekday, rest = _extract_name(text, weekdays)
        month, rest = _extract_name(rest, months)
        numbers = sorted(map(int, re.findall(r"\d{1,4}", rest)))
        if month is not None and len(numbers) == 2 and numbers[1] > 999:
            day = read_date((numbers[1], month, numbers[0]), "ymd")
            if day and weekday in (None, day.weekday()):
                yield day, weekday is not None


def _extract_name(text: str, names: dict[re.Pattern[str], int]) -> tuple[int | None, str]:
    for name, number in names.items():
        if name.search(text):
            return number, name.sub(" ", text, count=1)
    return None, text


@cache
def _names(language: str) -> tuple[dict[re.Pattern[str], int], dict[re.Pattern[str], int]]:
    locale = Locale.parse(language)
    months = locale.months["format"]
    # East Asian dates number the month, as only its short name does.
    numbered = [(n, name) for n, name in months["abbreviated"].items() if name[0].isdigit()]
    weekdays = _patterns(locale.days["format"]["wide"].items())
    return weekdays, _patterns([*months["wide"].items(), *numbered])


def _patterns(names: Iterable[tuple[int, str]]) -> dict[re.Pattern[str], int]:
    """Compile patterns that match each name as a whole word, the longest name first."""
    apart = r"(?<![a-zà-žа-я\d]){}(?![a-zà-žа-я])(?!(?<=\d)\d)"
    longest_first = sorted(names, key=lambda named: -len(named[1]))
    return {re.compile(apart.format(re.escape(name.casefold()))): n for n, name in longest_first}
