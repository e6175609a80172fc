"""What a lexicon is made of."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

N_TRANSLATIONS = 3
_N_EXAMPLES = 3
_SUREST = 0.99


@dataclass(frozen=True)
class Token:
    """One use of a word. Its times are on the recording's clock, and None if it has none.

    `links` has the chance of each word of the translation that stands for it, or is None if its
    utterance has no translation.
    """

    utterance_id: str
    position: int
    text: str
    start_s: float | None = None
    end_s: float | None = None
    links: Mapping[str, float] | None = None
    gloss: str = ""


@dataclass(frozen=True)
class Entry:
    """`translations` has the likeliest first, each with a confidence. `source` is the input.

    `parts` and `relatives` are suggestions.
    """

    word: str
    source: str
    tokens: list[Token]
    translations: list[tuple[str, float]]
    parts: tuple[str, ...] = ()
    relatives: list[str] = field(default_factory=list)

    @property
    def examples(self) -> list[Token]:
        """From different utterances. Those that show the likeliest translation come first."""
        likeliest = self.translations[0][0] if self.translations else ""
        ranked = sorted(self.tokens, key=lambda token: (token.links or {}).get(likeliest, 0) < 0.5)
        by_utterance: dict[str, Token] = {}
        for token in ranked:
            by_utterance.setdefault(token.utterance_id, token)
        return list(by_utterance.values())[:_N_EXAMPLES]


def commonest_first(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: (-len(entry.tokens), entry.word))


def with_confidences(translations: Iterable[tuple[str, float]]) -> str:
    """`fox (0.85); wolf (0.10)`. Rounding never makes a certainty."""
    return "; ".join(f"{word} ({min(chance, _SUREST):.2f})" for word, chance in translations)
