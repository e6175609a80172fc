"""The lexicon's files in the report, and which of its words each utterance has."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from unwritten_assets.common.report.files import write_data, write_in_parts
from unwritten_corpus.lexicon.browsing import read_entries

_WORDS_PER_FILE = 40


@dataclass
class ShownLexicon:
    """By utterance, `uses` has each word's entry by its name, and `likely` the likely ones."""

    words: set[str] = field(default_factory=set)
    uses: dict[str, dict[str, str]] = field(default_factory=dict)
    likely: dict[str, list[dict[str, Any]]] = field(default_factory=dict)


def write_words(folder: Path, lexicon_folder: Path, ids_in_order: Sequence[str]) -> ShownLexicon:
    shown = ShownLexicon()
    ranks = {name: rank for rank, name in enumerate(ids_in_order)}

    def listed_and_whole() -> Iterator[tuple[dict[str, Any], object]]:
        for entry in read_entries(lexicon_folder):
            shown.words.add(entry["word"])
            entry["uses"].sort(key=lambda use: ranks.get(use["item"], len(ranks)))
            for use in entry["uses"]:
                shown.uses.setdefault(use["item"], {})[use["name"]] = entry["word"]
            for use in entry["likely"]:
                others = shown.likely.setdefault(use["item"], [])
                use["name"] = f"l{len(others)}"
                others.append(use)
                shown.uses.setdefault(use["item"], {})[use["name"]] = entry["word"]
            listed = {
                "word": entry["word"],
                "meaning": ", ".join(word for word, _ in entry["translations"]),
                "count": len(entry["uses"]),
                "nLikely": len(entry["likely"]),
            }
            yield listed, entry

    parts = write_in_parts(folder, "words", listed_and_whole(), _WORDS_PER_FILE)
    write_data(folder, "words.js", [listed | place for listed, place in parts])
    return shown
