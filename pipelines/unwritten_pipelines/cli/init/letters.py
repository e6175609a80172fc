"""What a proposed project file says about the corpus's spelling."""

import textwrap
from collections.abc import Sequence

from unwritten_corpus.records import SpeechCorpus
from unwritten_corpus.spelling import Conventions
from unwritten_corpus.spelling.inventory import inventory
from unwritten_pipelines.cli.console import printable
from unwritten_pipelines.cli.init.proposal import quoted

_MOST_LETTERS = 120


def spelling_lines(corpus: SpeechCorpus, conventions: Conventions) -> list[str]:
    """Comments only, since a person who knows the language has to confirm them."""
    texts = [row.text for row in corpus.transcriptions]
    texts += [sentence.text for text in corpus.untimed for sentence in text.sentences]
    found = inventory(texts, conventions)
    if not found.letters:
        return []
    letters = [f"{letter} {count}" for letter, count in found.letters.items()]
    if len(letters) > _MOST_LETTERS:
        letters[_MOST_LETTERS:] = [f"and {len(letters) - _MOST_LETTERS} more"]
    lines = ["", *_listed(f"Its {len(found.letters)} letters, with their counts:", letters)]
    if found.digraphs:
        lines.append("# These pairs behave like single letters. Correct them, and take the # off.")
        lines.append(f"# alphabet = [{', '.join(map(quoted, found.digraphs))}]")
    else:
        lines.append('# alphabet = ["ng", "ts"]  # Name any letters of several characters so.')
    if found.marks:
        marks = [f"{mark} {meaning} {count}" for (mark, meaning), count in found.marks.items()]
        lines += _listed("Its marks, how they are read, and their counts:", marks)
        lines.append('# conventions = { "(TEXT)" = "speech" }  # Read a mark in another way so.')
    return lines


def _listed(title: str, entries: Sequence[str]) -> list[str]:
    """No entry is broken across lines."""
    text = ", ".join(printable(entry).replace(" ", "\0") for entry in entries)
    lines = textwrap.wrap(text, 92, break_on_hyphens=False)
    return [f"# {title}", *("#   " + line.replace("\0", " ") for line in lines)]
