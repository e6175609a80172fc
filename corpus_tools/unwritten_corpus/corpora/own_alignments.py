"""A user's own alignment: a table of `id`, `position`, `start` and `end`."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from unwritten_corpus.corpora.rows import fixed_places, rows_of
from unwritten_corpus.records import MAX_UTTERANCE_S, TRANSLATION_TIER
from unwritten_corpus.segments import Link
from unwritten_corpus.spelling import translation_words
from unwritten_corpus.tables.grids import read_grid
from unwritten_corpus.text import tidy

_COLUMNS = "id", "position", "start", "end"


def read_alignment(path: Path, translations: Mapping[str, str]) -> Iterator[Link]:
    """`position` counts the translation's words from 0. Times are from the utterance's start."""
    grid = read_grid(path, _COLUMNS)
    for row in rows_of(grid, fixed_places(grid, _COLUMNS)):
        row.require_whole_cells()
        name, position = tidy(row["id"]), row["position"]
        if name not in translations:
            raise row.error(f'the corpus has no translated utterance "{name}".')
        words = translation_words(translations[name])
        if not position.isdecimal() or int(position) >= len(words):
            raise row.error(f'the position "{position}" is not one of 0 to {len(words) - 1}.')
        start_s, end_s = row.seconds("start"), row.seconds("end")
        if start_s is None or end_s is None or not start_s <= end_s <= MAX_UTTERANCE_S:
            raise row.error("give a start and then an end, in seconds from the utterance's start.")
        yield Link(name, TRANSLATION_TIER, int(position), words[int(position)], start_s, end_s)
