"""The figures: each is shown as it comes, and all in one table at the end."""

from typing import NamedTuple


class Figure(NamedTuple):
    race: str
    ringfeed: str
    peer: str = ""
    ratio: float | None = None  # how many times as good as the peer
    note: str = ""
    falls_short: bool = False  # of a limit that the project promises

    def cells(self):
        return [self.race, self.ringfeed, self.peer, "" if self.ratio is None else f"{self.ratio:.2f}", self.note]


def progress(race, runner, text):
    print(f"{race:28}{runner:26}{text}", flush=True)


def print_table(figures):
    rows = [["race", "ringfeed", "best peer", "ratio", "notes"], *(figure.cells() for figure in figures)]
    widths = [max(map(len, column)) for column in zip(*rows)]
    rows.insert(1, ["-" * width for width in widths[:-1]] + ["-----"])
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip())
