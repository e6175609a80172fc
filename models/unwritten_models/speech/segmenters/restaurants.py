"""The seating of a Chinese restaurant franchise over bigrams, for compiled samplers.

Each word has a restaurant, whose customers are the tokens that follow it. Bigrams and tables are
rows of one pool, chained by their first column. Row 0 ends a chain and has no customers.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

FOLLOWERS, TABLES = range(2)
"""The columns of `Seating.counts`."""

_NEXT, _CUSTOMERS, _CONTEXT, _WORD, _FIRST_TABLE = range(5)
_BIGRAM = _FIRST_TABLE  # in a table's row


class Seating(NamedTuple):
    buckets: NDArray[np.int32]  # a hash table of chains of bigrams
    pool: NDArray[np.int32]  # row 0 leads to the free rows
    counts: NDArray[np.int32]  # a row for each word, and a last one of totals


def empty_seating(n_words: int, max_customers: int) -> Seating:
    pool = np.zeros((2 * max_customers + 1, 5), dtype=np.int32)
    pool[:-1, _NEXT] = np.arange(1, len(pool))
    buckets = np.zeros(2 << max_customers.bit_length(), dtype=np.int32)
    return Seating(buckets, pool, np.zeros((n_words + 1, 2), dtype=np.int32))


@njit(cache=True, nogil=True)
def customers_of(seating: Seating, context: int, word: int) -> int:
    return seating.pool[_find(seating, context, word), _CUSTOMERS]


@njit(cache=True, nogil=True)
def change_table(seating: Seating, table: int, change: int) -> None:
    """Add one customer or remove one. An emptied table stays in place until it is cleared."""
    _, pool, counts = seating
    row = pool[table, _BIGRAM]
    pool[table, _CUSTOMERS] += change
    pool[row, _CUSTOMERS] += change
    counts[pool[row, _CONTEXT], FOLLOWERS] += change
    opened = change * (pool[table, _CUSTOMERS] == max(change, 0))
    counts[pool[row, _WORD], TABLES] += opened
    counts[-1, TABLES] += opened


@njit(cache=True, nogil=True)
def seat(seating: Seating, context: int, word: int, opens_table: bool, draw: float) -> int:
    """Add a customer at a new table, or at one drawn by size, and return the table."""
    buckets, pool, _ = seating
    row = _find(seating, context, word)
    if not row:
        bucket = _bucket(len(buckets), context, word)
        row = pool[0, _NEXT]
        pool[0, _NEXT] = pool[row, _NEXT]
        pool[row, _NEXT] = buckets[bucket]
        buckets[bucket] = row
        pool[row, _CONTEXT] = context
        pool[row, _WORD] = word
        pool[row, _FIRST_TABLE] = 0
    if opens_table:
        table = pool[0, _NEXT]
        pool[0, _NEXT] = pool[table, _NEXT]
        pool[table, _NEXT] = pool[row, _FIRST_TABLE]
        pool[row, _FIRST_TABLE] = table
        pool[table, _BIGRAM] = row
    else:
        table = pool[row, _FIRST_TABLE]
        rest = int(draw * pool[row, _CUSTOMERS])
        while rest >= pool[table, _CUSTOMERS]:
            rest -= pool[table, _CUSTOMERS]
            table = pool[table, _NEXT]
    change_table(seating, table, 1)
    return table


@njit(cache=True, nogil=True)
def clear_if_empty(seating: Seating, table: int) -> None:
    """Free an empty table, and its bigram with its last table. A second call does nothing."""
    buckets, pool, _ = seating
    row = pool[table, _BIGRAM]
    if row and not pool[table, _CUSTOMERS]:
        pool[table, _BIGRAM] = 0
        pool[row, _FIRST_TABLE] = _free(pool, pool[row, _FIRST_TABLE], table)
        if not pool[row, _FIRST_TABLE]:
            bucket = _bucket(len(buckets), pool[row, _CONTEXT], pool[row, _WORD])
            buckets[bucket] = _free(pool, buckets[bucket], row)


@njit(cache=True, nogil=True)
def _free(pool: NDArray[np.int32], head: int, row: int) -> int:
    """Move a row from a chain to the free rows, and return the chain's new head."""
    after = pool[row, _NEXT]
    pool[row, _NEXT] = pool[0, _NEXT]
    pool[0, _NEXT] = row
    if head == row:
        return after
    before = head
    while pool[before, _NEXT] != row:
        before = pool[before, _NEXT]
    pool[before, _NEXT] = after
    return head


@njit(cache=True, nogil=True)
def _bucket(n_buckets: int, context: int, word: int) -> int:
    return ((context * 0x2545F4914F6CDD1D + word * 0x5851F42D4C957F2D) >> 32) & (n_buckets - 1)


@njit(cache=True, nogil=True)
def _find(seating: Seating, context: int, word: int) -> int:
    pool = seating.pool
    row = seating.buckets[_bucket(len(seating.buckets), context, word)]
    while row and (pool[row, _CONTEXT] != context or pool[row, _WORD] != word):
        row = pool[row, _NEXT]
    return row
