"""Links between the words of sentences and of their translations, in any order.

Two HMMs, one in each direction, are trained by agreement (Liang, Taskar and Klein 2006) over one
table of odds between the pieces of words. Nothing is drawn at random.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from unwritten_models.speech.text_links.association import Association
from unwritten_models.speech.text_links.grid import Floats, Grid, Side
from unwritten_models.speech.text_links.neighbours import leanings, with_neighbours
from unwritten_models.speech.text_links.order import WordOrder

ROUNDS = 10
ROUNDS_BEFORE_ORDER = 6
TRAINING_TRUST = 0.5
"""In word order. With more, a word that always moves learns the neighbour whose place it takes."""
LINKED = 0.4
BEST_LINKED = 0.3
"""A word of the translation keeps its best link down to this chance, and others to `LINKED`."""
MAX_WORDS = 80
"""A longer pair is cut into equal parts, which keeps time and memory linear in its length."""


@dataclass(frozen=True)
class SentencePair:
    """Both sides are folded, so that equal words are equal strings."""

    words: tuple[str, ...]
    translation: tuple[str, ...]


@dataclass(frozen=True)
class WordLink:
    """`is_direct` is false where one of the two words only goes with its neighbour."""

    translation_position: int
    position: int
    chance: float
    is_direct: bool


def link_words(pairs: Sequence[SentencePair]) -> list[list[WordLink]]:
    """The links of each pair, in the translation's order. A word may have none, or several."""
    parts = [list(_parts(pair)) for pair in pairs]
    # Copies of a sentence would vouch for each other's links.
    distinct = list(dict.fromkeys(part for of_pair in parts for part, _, _ in of_pair))
    links = dict(zip(distinct, _link_distinct(distinct), strict=True)) if distinct else {}
    return [
        [
            replace(
                link,
                translation_position=first_row + link.translation_position,
                position=first_column + link.position,
            )
            for part, first_row, first_column in of_pair
            for link in links[part]
        ]
        for of_pair in parts
    ]


def _parts(pair: SentencePair) -> Iterator[tuple[SentencePair, int, int]]:
    """Each with the positions of its first words. None has an empty side."""
    n_rows, n_columns = len(pair.translation), len(pair.words)
    if n_parts := -(-min(n_rows, n_columns) // MAX_WORDS):
        cuts = [(n_rows * k // n_parts, n_columns * k // n_parts) for k in range(n_parts + 1)]
        for (top, left), (bottom, right) in pairwise(cuts):
            yield SentencePair(pair.words[left:right], pair.translation[top:bottom]), top, left


def _link_distinct(pairs: Sequence[SentencePair]) -> Iterator[list[WordLink]]:
    translation = Side([pair.translation for pair in pairs])
    said = Side([pair.words for pair in pairs])
    grid = Grid(translation, said)
    for direct, row_leanings, column_leanings in zip(
        grid.matrices(_train(grid)),
        translation.by_sentence(leanings(translation)),
        said.by_sentence(leanings(said)),
        strict=True,
    ):
        chances = with_neighbours(direct, row_leanings)
        chances = with_neighbours(chances.T, column_leanings).T
        is_best = np.arange(chances.shape[1]) == chances.argmax(axis=1, keepdims=True)
        is_linked = chances > np.where(is_best, BEST_LINKED, LINKED)
        yield [
            WordLink(i, j, min(float(chances[i, j]), 1), bool(direct[i, j] > BEST_LINKED))
            for i, j in np.argwhere(is_linked).tolist()
        ]


def _train(grid: Grid) -> Floats:
    """The chance of each cell's link: the mean of the two directions' posteriors."""
    association = Association(grid)
    order = WordOrder(grid)
    longer_side = np.maximum(grid.translation.lengths, grid.said.lengths)
    links = 1 / longer_side[grid.translation.sentences[grid.rows]]
    for n_done in range(1, ROUNDS):
        by_row, by_column = order.posteriors(association.odds(links), TRAINING_TRUST)
        links = by_row * by_column
        # Unsure directions agree on little, which would leave a small corpus nothing to learn from.
        shortfall = (by_row.sum() + by_column.sum()) / 2 / links.sum()
        links = np.minimum(links * np.sqrt(shortfall), 1)
        if n_done >= ROUNDS_BEFORE_ORDER:
            order.learn(links)
    by_row, by_column = order.posteriors(association.odds(links), trust=1)
    return (by_row + by_column) / 2
