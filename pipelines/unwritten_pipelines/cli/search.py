"""`unwritten search`: where a word is said."""

import sys
from pathlib import Path

from unwritten_pipelines.cli.console import printable
from unwritten_pipelines.project import load_project
from unwritten_pipelines.searching import Query, search, searched_corpora


def print_hits(query: Query, project: Path, top: int, corpus: str | None) -> None:
    """Only the hits go to standard output, so that it can be read as a table."""
    loaded = load_project(project)
    hits = search(loaded, query, top, corpus)
    is_ambiguous = len(searched_corpora(loaded, corpus)) > 1
    for hit in hits:
        name = f"{hit.corpus}/{hit.utterance_id}" if is_ambiguous else hit.utterance_id
        print(f"{printable(name)}\t{hit.start_s:.2f}\t{hit.end_s:.2f}\t{hit.score:.3f}")
    if not hits:
        print("It is found nowhere.", file=sys.stderr)
