"""Taking pauses and notes out of what a reader found, whatever the format."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from unwritten_corpus.records import WORD_TIER, Interval, SpeechCorpus, UntimedText
from unwritten_corpus.spelling import Conventions, is_no_speech, written_words


def without_pauses(corpus: SpeechCorpus, conventions: Conventions) -> SpeechCorpus:
    """A sentence that is only a pause or an ignore label is no utterance.

    On a word tier, a label with no word in it leaves a gap, which is how a pause is kept there.
    """
    texts = {item.id: item.translation for item in corpus.utterances}
    texts |= {row.utterance_id: row.text for row in corpus.transcriptions}
    pauses = {name for name, text in texts.items() if is_no_speech(text, conventions)}
    times = (span for span in corpus.times if span.utterance_id not in pauses)
    return replace(
        corpus,
        utterances=tuple(item for item in corpus.utterances if item.id not in pauses),
        transcriptions=tuple(r for r in corpus.transcriptions if r.utterance_id not in pauses),
        times=tuple(_only_words(times, conventions)),
        units=tuple(unit for unit in corpus.units if unit.utterance_id not in pauses),
        placements=tuple(place for place in corpus.placements if place.item_id not in pauses),
        untimed=tuple(_only_speech(text, conventions) for text in corpus.untimed),
    )


def _only_words(times: Iterable[Interval], conventions: Conventions) -> Iterator[Interval]:
    n_dropped: Counter[str] = Counter()
    for span in times:
        if span.tier != WORD_TIER:
            yield span
        elif written_words(span.label, conventions):
            yield replace(span, position=span.position - n_dropped[span.utterance_id])
        else:
            n_dropped[span.utterance_id] += 1


def _only_speech(text: UntimedText, conventions: Conventions) -> UntimedText:
    spoken = (line for line in text.sentences if not is_no_speech(line.text, conventions))
    return replace(text, sentences=tuple(spoken))
