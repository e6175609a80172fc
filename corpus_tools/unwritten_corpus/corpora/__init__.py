"""Corpus formats by name. A new one is a module with a `FORMAT`, and a line here."""

from unwritten_corpus.corpora import griko, mboshi, phoenix
from unwritten_corpus.corpora.annotated import reader as annotated
from unwritten_corpus.corpora.base import Format
from unwritten_corpus.corpora.outside import outside_format
from unwritten_corpus.corpora.table import reader as table
from unwritten_corpus.outside import OutsideCode

FORMATS: dict[str, Format] = {
    "griko": griko.FORMAT,
    "mboshi": mboshi.FORMAT,
    "phoenix": phoenix.FORMAT,
    "table": table.FORMAT,
    "elan": annotated.ELAN,
    "textgrid": annotated.PRAAT,
    "subtitles": annotated.SUBTITLES,
    "flex": annotated.FLEX_TEXTS,
    "text": annotated.TEXTS,
}


def format_named(name: str) -> Format:
    """One of ours, or the user's own."""
    return outside_format(name) if isinstance(name, OutsideCode) else FORMATS[name]
