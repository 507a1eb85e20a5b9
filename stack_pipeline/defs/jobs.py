"""The names of the three jobs, and of those who launch them."""

FETCH = "fetch"  # the connections and the archive
ANALYSE = "analyse"  # the daily assets
DELIVER = "deliver"  # the digest

# The values of the launcher tag.
COMMAND = "command"
MORNING = "morning"  # the steps of the daily run
INBOX = "inbox"
HOUSEKEEPING = "housekeeping"  # Its runs analyse nothing, and report days that were done before.

SCHEDULED_TAG = "stacks/scheduled"  # on the schedule's own runs, each of which begins a daily run
