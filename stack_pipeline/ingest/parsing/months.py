"""The names of the months, as the locales of Europe and East Asia shorten them."""

import re

_BEGINNINGS = (
    "jan jän ene gen tammi sty led oca янв січ",
    "feb fév fev helmi lut úno şub фев лют",
    "mar mär mrz mrt már maalis bře мар бер",
    "apr avr abr ápr huhti kwi dub nis апр кві",
    "may mai mei mag maj máj touko kvě май мая тра",
    "jun juin giu jún kesä cze čen haz июн чер",
    "jul juil lug júl heinä lip čec tem июл лип",
    "aug aoû aou ago elo sie srp ağu авг сер",
    "sep set sze syys wrz zář eyl сен вер",
    "oct okt ott out loka paź říj eki окт жов",
    "nov marras lis kas ноя лис",
    "dec dez déc dic des joulu gru pro ara дек гру",
)
_MONTHS = {name: month for month, names in enumerate(_BEGINNINGS, 1) for name in names.split()}


def month_number(name: str) -> int:
    """0 for a word that is not known."""
    if numbered := re.fullmatch(r"(\d\d?)[月월]?", name):
        return int(numbered[1])
    beginnings = (name[:length].lower() for length in range(6, 2, -1))
    return next((_MONTHS[beginning] for beginning in beginnings if beginning in _MONTHS), 0)
