"""Counts that describe a text, as in the Griko paper's Tables 1 and 4."""

from collections.abc import Sequence
from dataclasses import dataclass

Token = str | tuple[str, ...]


@dataclass(frozen=True)
class TextStatistics:
    """The size of one side of a corpus."""

    side: str
    """transcription or translation."""
    sentences: int
    """The number of sentences."""
    tokens: int
    """The number of words."""
    types: int
    """The number of distinct words."""
    mean_token_length: float
    """In characters. It is a mean over types, as the paper's is."""
    tokens_per_sentence: float
    """The mean number of words in a sentence."""
    shortest_token: int
    """The shortest word's length in characters."""
    longest_token: int
    """The longest word's length in characters."""


def text_statistics(side: str, sentences: Sequence[Sequence[Token]]) -> TextStatistics:
    n_tokens = sum(map(len, sentences))
    lengths = [len(token) for token in {token for sentence in sentences for token in sentence}]
    return TextStatistics(
        side,
        sentences=len(sentences),
        tokens=n_tokens,
        types=len(lengths),
        mean_token_length=sum(lengths) / max(len(lengths), 1),
        tokens_per_sentence=n_tokens / max(len(sentences), 1),
        shortest_token=min(lengths, default=0),
        longest_token=max(lengths, default=0),
    )
