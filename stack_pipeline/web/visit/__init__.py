"""The state that goes with a visitor from page to page: their name, period and last page."""
