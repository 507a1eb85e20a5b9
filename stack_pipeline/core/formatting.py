"""Counts, durations and costs in words."""


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, such as "1 stack" or "1,200 stacks"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    """Format a duration, such as "45 s" or "12 min"."""
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


def dollars(amount: float) -> str:
    """Format a cost to the cent."""
    return "under $0.01" if 0 < amount < 0.01 else f"${amount:,.2f}"
