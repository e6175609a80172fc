"""The word times that the user has set, which the forced aligner keeps and learns from."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher

from unwritten_corpus.records import WORD_TIER, Interval, tier
from unwritten_corpus.spelling import Conventions, WrittenWord, written_words

Anchors = dict[str, dict[int, Interval]]
"""By utterance, and by the word's position in its transcription."""


def anchors(
    written: Mapping[str, Sequence[WrittenWord]],
    annotated: Sequence[Interval],
    corrected: Sequence[Interval],
    conventions: Conventions,
) -> Anchors:
    """A correction comes before an annotation. A span with no length is no anchor."""
    annotations = tier(annotated, WORD_TIER)
    corrections = tier(corrected, WORD_TIER)
    by_utterance = {}
    for name, words in written.items():
        spans = dict(_matched(words, annotations.get(name, []), conventions))
        spans |= {span.position: span for span in corrections.get(name, [])}
        by_utterance[name] = {k: span for k, span in spans.items() if span.start_s < span.end_s}
    return by_utterance


def _matched(
    words: Sequence[WrittenWord], spans: Sequence[Interval], conventions: Conventions
) -> Iterator[tuple[int, Interval]]:
    """A tier may time only some of the words, and spell one otherwise than the sentence does."""
    labelled = [(span, own) for span in spans if (own := written_words(span.label, conventions))]
    forms = [word.form for word in words]
    labels = [" ".join(word.form for word in own) for _, own in labelled]
    blocks = SequenceMatcher(None, forms, labels, autojunk=False).get_opcodes()
    for _, first, end, first_label, end_label in blocks:
        if end - first == end_label - first_label:
            yield from enumerate((span for span, _ in labelled[first_label:end_label]), first)
