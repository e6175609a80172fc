"""Text for Dagster's UI, which renders Markdown and would fetch an image that a corpus names."""

import re
from collections.abc import Sequence

# Only what could be markup, since a run's log shows the same text unrendered.
_MARKUP = re.compile(
    r"""
    [\\`*\[\]<>#|~&$@]
    | !(?=\[)
    | (?<![^\W_])_ | _(?![^\W_])  # Between two letters or digits it is plain.
    | :(?=//) | (?<=www)\.        # An address would become a link.
    | ^[-+=]
    | (?<=\d)[.)](?=\ |$)         # The number of an item in a list.
    """,
    re.VERBOSE | re.IGNORECASE,
)


def escape_markdown(text: str) -> str:
    """Markdown that shows this text as it is, on one line."""
    line = re.sub(r"\s+", " ", text, flags=re.ASCII).strip()
    return _MARKUP.sub(r"\\\g<0>", line)


def unescape_markdown(markdown: str) -> str:
    """The line that `escape_markdown` was given, for a terminal."""
    return re.sub(r"\\(.)", r"\1", markdown)


def markdown_table(table: Sequence[Sequence[str]]) -> str:
    """The first row is the header."""
    header, *rows = ([escape_markdown(cell) for cell in row] for row in table)
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
