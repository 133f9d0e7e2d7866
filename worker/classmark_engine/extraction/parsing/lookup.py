"""Hash tables from ASCII names to numbers, which compiled code searches without making a string."""

from collections.abc import Sequence

import numpy as np

from classmark_engine.compiled import subroutine
from classmark_engine.extraction.arrays import Indexes

UNKNOWN = 0
_KEY_MASK = 2**52 - 1  # so that no product overflows


def name_table(names: Sequence[str]) -> Indexes:
    """Return a table that gives each name its position. The first name stands for all unknown ones."""
    table = np.zeros((4 << len(names).bit_length(), 2), np.int64)
    for number, name in enumerate(names[1:], 1):
        key = 0
        for byte in name.encode("ascii"):
            key = extend_key(key, byte)
        table[_slot(table, key)] = key, number
    return table


@subroutine
def extend_key(key: int, byte: int) -> int:
    """Return the key of a name that is one byte longer. The empty name's key is 0."""
    return (key + byte) * 1021 & _KEY_MASK


@subroutine
def look_up(table: Indexes, key: int) -> int:
    """Return the number of the name with this key, or `UNKNOWN`."""
    number: int = table[_slot(table, key), 1]
    return number


@subroutine
def _slot(table: Indexes, key: int) -> int:
    last = len(table) - 1
    slot = (key ^ key >> 13) & last
    while table[slot, 1] != UNKNOWN and table[slot, 0] != key:
        slot = (slot + 1) & last
    return slot
