"""Ranges of ticks."""

from collections.abc import Iterable

#: No segment crosses a multiple of this many ticks.
SEGMENT_TICKS = 1800

Range = tuple[int, int]
NEVER = 2**62
ALL_TICKS = (0, NEVER)


def without(ranges: Iterable[Range], gaps: Iterable[Range]) -> list[Range]:
    """What is left of sorted (start, stop) ranges once the gaps are cut out."""
    left = [(start, stop) for start, stop in ranges if start < stop]
    for gap_start, gap_stop in gaps:
        pieces = (((a, min(b, gap_start)), (max(a, gap_stop), b)) for a, b in left)
        left = [(start, stop) for pair in pieces for start, stop in pair if start < stop]
    return left
