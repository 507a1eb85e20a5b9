"""How much one request may carry or ask for."""

BODY_BYTES = 100_000
MESSAGES_BYTES = 10_000_000  # of one POST /api/messages
UPLOAD_BYTES = 1_000_000_000
UPLOAD_FILES = 1000
QUERY_CHARACTERS = 2000
QUESTIONS_AT_ONCE, QUESTIONS_WAITING = 4, 12  # on the Ask page, of all visitors together
PAGE_ITEMS = 1000
OFFSET = 1_000_000_000
SHOWN_CHARACTERS = 6000  # of a message on a page; a link leads to the rest
OFFERED_CHANNELS = 200  # to tick in a form; the list of channels leads to the rest
LAST_DAY = "9999-12-31"  # Without it, a browser lets a year run on to six digits.
