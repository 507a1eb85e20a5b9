"""The limits on what an import accepts. Each is far above real use."""

from datetime import datetime

MESSAGE_CHARACTERS = 2_000_000
NAME_CHARACTERS = 10_000  # of an id, a name, a title or a link
RECORD_CHARACTERS = 256_000_000  # of one JSON record, such as a whole ChatGPT conversation
PAGE_CHARACTERS = 20_000_000  # of an HTML page, which Telegram ends at 1,000 messages
NESTING = 200
UNPACKED_BYTES = 20_000_000_000  # of the text files in one archive
PACKING_RATIO = 200  # of an archive that unpacks to more than PACKING_RATIO_FROM_BYTES
PACKING_RATIO_FROM_BYTES = 50_000_000
ARCHIVE_MEMBERS = 1_000_000
ARCHIVE_DEPTH = 3
FIRST_YEAR, LAST_YEAR = 1971, 2100


def is_plausible(moment: datetime) -> bool:
    return FIRST_YEAR <= moment.year <= LAST_YEAR
