"""Pages of a long list."""

from dataclasses import dataclass
from math import ceil


@dataclass(frozen=True)
class Paging:
    asked: int
    size: int
    total: int

    @property
    def last(self) -> int:
        return max(1, ceil(self.total / self.size))

    @property
    def number(self) -> int:
        """The page to show. It is the last if the list has shrunk since the link was made."""
        return min(self.asked, self.last)

    @property
    def offset(self) -> int:
        return (self.number - 1) * self.size

    @property
    def offered(self) -> list[int | None]:
        """The pages to link to, with None for each gap."""
        near = {1, self.number - 1, self.number, self.number + 1, self.last}
        offered: list[int | None] = []
        for number in sorted(page for page in near if 1 <= page <= self.last):
            offered += [number] if number == 1 or number - 1 in near else [None, number]
        return offered
