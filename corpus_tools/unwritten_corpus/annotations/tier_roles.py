"""Proposing what each tier is for, from the names and types that linguists usually give them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from unwritten_corpus.annotations.document import OUR_PREFIX, AnnotationTier, Document
from unwritten_corpus.text import fold, tidy

# The first role that a name suggests is its role, so "Phrase translation" is a translation.
USUAL_NAMES = {
    "": "gloss glosse gl ge gls mb morph morpheme pos note notes comment ref segnum lit phones",
    "translation": "ft fte ftn tl translation translations übersetzung traduction traducción "
    "traduzione tradução vertaling terjemahan",
    "words": "wd word words wort mot mots palabra",
    "transcription": "tx txt text transcription transcript transkription transcripción phrase "
    "utterance utterances spch speech orth orthography äußerung",
}
_SPEAKER = re.compile(r"(?<=@).+|(?<=[_ -])[A-Z]$|^[A-Z](?=_)|^.+(?= - \w+$)")
_EXAMPLE_CHARS = 50


@dataclass
class Candidate:
    """The tiers of several speakers or files that one pattern picks."""

    pattern: str
    role: str
    example: str
    count: int = 0
    names: dict[str, None] = field(default_factory=dict)


def candidates(documents: Iterable[Document]) -> list[Candidate]:
    """The tiers that hold any stretch of text. `role` is empty where nothing suggests one."""
    by_pattern: dict[str, Candidate] = {}
    for document in documents:
        for label, tier in zip(document.labels, document.tiers, strict=True):
            spans = [span for span in tier.filled if span.start_s < span.end_s]
            if spans and not tier.name.startswith(OUR_PREFIX):
                pattern = _SPEAKER.sub("*", label)
                example = tidy(spans[0].text)[:_EXAMPLE_CHARS]
                candidate = by_pattern.setdefault(
                    pattern, Candidate(pattern, _role(tier, pattern), example)
                )
                candidate.count += len(spans)
                candidate.names[label] = None
    return [*by_pattern.values()]


def _role(tier: AnnotationTier, pattern: str) -> str:
    for words in (re.findall(r"[^\W\d_]+", fold(pattern)), [fold(tier.type)]):
        suggested = [
            role for role, usual in USUAL_NAMES.items() if {*words} & {*fold(usual).split()}
        ]
        if suggested:
            # Words with no times of their own add nothing to the transcription.
            is_idle = suggested[0] == "words" and not tier.is_timed
            return "" if is_idle or {"translation", "words"} <= {*suggested} else suggested[0]
    return ""
