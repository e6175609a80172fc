"""The one table of what transcribers' marks mean.

In a mark, TEXT and LABEL stand for any text, and NUMBER for a number. Only TEXT is ever spoken.
A space at either end of a mark inside words stands for the edge of the word.
"""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from unwritten_corpus.errors import InputError
from unwritten_corpus.spelling.patterns import has_placeholder
from unwritten_corpus.text import tidy

Meaning = Literal[
    # Between words.
    "note",
    "pause",
    "ignore",
    "unspelt",
    "speech",
    "fragment",
    # Inside words.
    "boundary",
    "silent",
    "apostrophe",
    "letter",
]
BETWEEN_WORDS: tuple[Meaning, ...] = ("note", "pause", "ignore", "unspelt", "speech", "fragment")

_DEFAULTS: dict[Meaning, tuple[str, ...]] = {
    "note": (
        *("[LABEL]", "(LABEL)", "((LABEL))", "{LABEL}", "<LABEL>", "（LABEL）", "【LABEL】"),
        *("&=LABEL", "\x15LABEL\x15"),  # CHAT's events and time stamps
        *(".h", ".hh", ".hhh", "hh", "hhh", "°h", "°hh", "°hhh", "h°", "hh°", "hhh°"),  # Breaths
    ),
    "pause": (
        *("<p:>", "<<wip>>"),  # DoReCo
        *("(.)", "(..)", "(...)", "(-)", "(--)", "(---)", "(NUMBER)"),  # CA, GAT 2, CHAT
        *("..", "...", "…", "/", "//", "|", "||", "‖", "#"),
        *("<sil>", "<pause>", "[pause]", "(pause)"),
    ),
    "ignore": ("%ignore%",),  # SayMore
    "unspelt": (
        *("xx", "xxx", "xxxx", "yyy", "www", "(xxx)", "[xxx]", "()", "( )"),
        *("***", "****", "??", "???", "<unk>"),
        *("[unintelligible]", "(unintelligible)", "[inaudible]", "(inaudible)"),
    ),
    "speech": (
        "<<LABEL>TEXT>",  # DoReCo's labels, and GAT 2's comments on the voice
        *(f"<TEXT> [{code}LABEL]" for code in "/<>?!*="),  # CHAT's scope of a code
        ">TEXT<",  # CA's fast talk
    ),
    "fragment": ("<<fs>TEXT>", "<<fp>TEXT>", "<<ui>TEXT>", "&+TEXT", "&-TEXT", "&~TEXT"),
    "boundary": ("-", "‐", "‑", "=", "⹀", "꞊", "~", "+", "_", "་"),
    "silent": (
        *("∅", "-Ø ", "=Ø ", " Ø-", "-0 ", "@s:LABEL ", " *", "* ", " #", "# ", ".", "‿", "ـ"),
        *("(", ")", "[", "]", "{", "}", "<", ">", "⌈", "⌉", "⌊", "⌋"),
        *("↑", "↓", "↗", "↘", "→", "⇗", "⇘", "°", "£", "/", "\\", "::", ":::", "::::"),
    ),
    "apostrophe": ("'", "’", "‘", "ʼ", "ʻ", "ꞌ", "Ꞌ", "´", "`", "′"),
}
DEFAULT_MARKS: Mapping[str, Meaning] = {
    mark: meaning for meaning, marks in _DEFAULTS.items() for mark in marks
}


@dataclass(frozen=True)
class Conventions:
    """How a corpus is spelt: its letters of several characters, and its changes to the table."""

    alphabet: tuple[str, ...] = ()
    changes: tuple[tuple[str, Meaning], ...] = ()
    keeps_case: bool = False

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """The inverse of `asdict`."""
        changes = tuple(map(tuple, stored["changes"]))
        return cls(tuple(stored["alphabet"]), changes, stored["keeps_case"])

    def marks(self, *meanings: Meaning) -> list[tuple[str, Meaning]]:
        """The marks with these meanings. What the alphabet names is no mark, but an apostrophe."""
        letters = {tidy(letter) for letter in self.alphabet}
        changed = {_shape(mark) for mark, _ in self.changes}
        defaults = [
            (mark, meaning)
            for meaning, marks in _DEFAULTS.items()
            for mark in marks
            if _shape(mark) not in changed
            and mark.strip() not in changed
            and (meaning == "apostrophe" or mark.strip() not in letters)
        ]
        return [entry for entry in (*self.changes, *defaults) if entry[1] in meanings]


def checked_change(mark: str, meaning: Meaning) -> tuple[str, Meaning]:
    """A project's entry for the table, in the Unicode form that texts have."""
    if not mark.strip() or re.search("(^|TEXT|LABEL|NUMBER) *(TEXT|LABEL|NUMBER) *$", mark):
        raise InputError(f'"{mark}" would match any text. Write the mark too, as in "[LABEL]".')
    if mark.count("TEXT") > 1:
        raise InputError(f'"{mark}" has TEXT twice. Write LABEL for a part that is not spoken.')
    if meaning in ("speech", "fragment") and has_placeholder(mark) and "TEXT" not in mark:
        raise InputError(f'"{mark}" has no TEXT. Write TEXT for the part that is spoken.')
    if meaning == "apostrophe" and len(mark) != 1:
        raise InputError(f'"{mark}" cannot be an apostrophe, which is one character.')
    return unicodedata.normalize("NFC", mark), meaning


def _shape(mark: str) -> str:
    """`(TEXT)` replaces `(LABEL)`."""
    return mark.replace("TEXT", "LABEL")


GRIKO_2018 = Conventions(changes=(("'", "silent"),), keeps_case=True)
"""The rule of Griko's published reference, whose apostrophes mark elision."""
