"""What a user agrees to by choosing the Claude engine."""

WHAT_IS_SENT = (
    "The Claude engine sends this workspace's chat (message text, authors' names, conversation "
    "names and dates) to Anthropic's API, or to the server in ANTHROPIC_BASE_URL: now, on every "
    "later or scheduled run, and with your questions to `ask` and `decide`."
)
