"""From the words on an exported tier to corrections of an utterance's text and times.

The user may have changed the word tier, the sentence's own tier, or both. The export's record
says what the sentence was, which tells who changed. Where both did, the sentence's own tier wins.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from unwritten_corpus.annotations.document import Annotation
from unwritten_corpus.annotations.export_record import check_number
from unwritten_corpus.annotations.new_tiers import Seconds
from unwritten_corpus.corpora.corrections.edits import TierWord
from unwritten_corpus.records import GRAPHEME_TIER, WORD_TIER, Interval
from unwritten_corpus.spelling import Conventions, written_words
from unwritten_corpus.spelling.marks import find_marks
from unwritten_corpus.text import tidy


def text_numbers(text: str, conventions: Conventions) -> tuple[int, ...]:
    """A text as an export's record notes it."""
    return tuple(check_number(word.text) for word in written_words(text, conventions))


def respelt(
    text: str, on_tier: Sequence[TierWord], exported: Sequence[int], conventions: Conventions
) -> str:
    """`text` with the words that were respelt, split, joined or added on the word tier.

    A word that was only deleted there stays, and is timed again.
    """
    written = text_numbers(text, conventions)
    labels = _labels(on_tier)
    new_in_text = Counter(written) - Counter(exported)
    new_on_tier = Counter(labels) - Counter(exported)
    if not new_on_tier:
        return text
    places = _places(text, conventions)
    for kind, first, end, first_label, end_label in reversed(_differences(written, labels)):
        added = [
            k
            for k in range(first_label, end_label)
            if labels[k] in new_on_tier and on_tier[k].is_corrected
        ]
        if kind == "equal" or not added or any(n in new_in_text for n in written[first:end]):
            continue
        if first < end:
            cut_from, cut_to = places[first][0], places[end - 1][1]
        else:
            cut_from = cut_to = places[first - 1][1] if first else 0
        words = " ".join(on_tier[k].annotation.text for k in added)
        spacing = "" if first < end else " "
        text = f"{text[:cut_from]}{spacing}{words}{'' if first else spacing}{text[cut_to:]}"
    return tidy(text)


def corrected_times(
    name: str, text: str, on_tier: Sequence[TierWord], sentence: Seconds, conventions: Conventions
) -> Iterator[Interval]:
    """The user's words by their places in `text`, and their phones by their words' places."""
    written = written_words(text, conventions)
    numbers = [check_number(word.text) for word in written]

    def times(span: Annotation, limits: Seconds) -> Seconds:
        start_s, end_s = max(span.start_s, limits[0]), min(span.end_s, limits[1])
        return round(start_s - sentence[0], 6), round(end_s - sentence[0], 6)

    for _, first, end, first_label, end_label in _differences(numbers, _labels(on_tier)):
        if end - first != end_label - first_label:
            continue
        for position, word in enumerate(on_tier[first_label:end_label], start=first):
            if word.is_corrected:
                span = word.annotation
                yield Interval(
                    name, WORD_TIER, position, written[position].text, *times(span, sentence)
                )
                limits = max(span.start_s, sentence[0]), min(span.end_s, sentence[1])
                for phone in word.phones:
                    yield Interval(
                        name, GRAPHEME_TIER, position, tidy(phone.text), *times(phone, limits)
                    )


def _labels(on_tier: Sequence[TierWord]) -> list[int]:
    return [check_number(word.annotation.text) for word in on_tier]


def _differences(
    written: Sequence[int], labels: Sequence[int]
) -> Sequence[tuple[str, int, int, int, int]]:
    """Lists of one length that mostly agree in place are compared in place, whatever repeats."""
    agreeing = [one == other for one, other in zip(written, labels, strict=False)]
    matcher = SequenceMatcher(None, written, labels, autojunk=False)
    n_matched = sum(block.size for block in matcher.get_matching_blocks())
    if len(written) == len(labels) and sum(agreeing) >= n_matched:
        kinds = ("equal" if agrees else "replace" for agrees in agreeing)
        return [(kind, k, k + 1, k, k + 1) for k, kind in enumerate(kinds)]
    return matcher.get_opcodes()


def _places(text: str, conventions: Conventions) -> list[tuple[int, int]]:
    """The range of each written word in `text`."""
    searched = text
    for mark in find_marks(text, conventions):
        is_word = mark.meaning not in ("note", "pause", "ignore")
        if not is_word or mark.spoken[0] < mark.spoken[1]:
            end = mark.spoken[0] if is_word else mark.end
            searched = searched[: mark.start] + " " * (end - mark.start) + searched[end:]
    places = []
    end = 0
    for word in written_words(text, conventions):
        # A word with an invisible character in it is not found. It then stands for what follows.
        if (start := searched.find(word.text, end)) < 0:
            start = len(searched) - len(searched[end:].lstrip())
            end = start + len(searched[start:].partition(" ")[0])
        else:
            end = start + len(word.text)
        places.append((start, end))
    return places
