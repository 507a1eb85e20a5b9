import re
from pathlib import Path

import stack_pipeline


def test_no_pattern_repeats_a_group_possessively():
    """Python 3.11.2, which Debian 12 has, matches `(?:ab)*+` wrongly. Write `(?>(?:ab)*)`."""
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[\d,]+\}+)\+")
    files = Path(stack_pipeline.__file__).parent.rglob("*.py")
    assert [file for file in files if possessive.search(file.read_text(encoding="utf-8"))] == []
