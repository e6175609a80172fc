"""The tiers that the exports and the report show of each utterance."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from unwritten_assets.common.exports import ResultTier, Shown
from unwritten_assets.engine.stage import Step
from unwritten_assets.speech import audio, results
from unwritten_assets.speech.alignment import WordAlignment
from unwritten_assets.speech.audio import AudioSegments
from unwritten_assets.speech.corpus import Units
from unwritten_assets.speech.corrections import Corrections
from unwritten_assets.speech.drafts import Drafts, shown_drafts
from unwritten_assets.speech.gold import ForcedTimes, GraphemeWindows
from unwritten_assets.speech.results import Defaults
from unwritten_assets.speech.review import Review
from unwritten_corpus.annotations.export_record import PHONES, WORDS
from unwritten_corpus.annotations.new_tiers import meeting
from unwritten_corpus.records import (
    GRAPHEME_TIER,
    UNIT_TIER,
    WORD_TIER,
    Interval,
    RatedInterval,
    Tier,
    tier,
)
from unwritten_corpus.spelling import is_unspaced


@dataclass(frozen=True)
class Findings:
    """The assets that are shown. None stands for what this corpus lacks."""

    alignment: WordAlignment
    forced: ForcedTimes | None
    review: Review | None
    corrections: Corrections | None
    discovered: Defaults
    drafts: Drafts | None


def shown_tiers(
    step: Step, segments: AudioSegments, texts: Mapping[str, str], findings: Findings
) -> list[ResultTier]:
    """By the names that exports give them. `texts` has the transcriptions."""
    recordings = audio.recordings(step, segments)
    is_all_written = recordings.keys() <= texts.keys()
    tiers = [
        *shown_drafts(step, findings.drafts),
        ResultTier(WORDS, _forced_words(step, findings), "forced-confidence", PHONES),
        ResultTier("alignment", _alignment(step, findings.alignment), "alignment-confidence"),
        *_discovered(step, findings.discovered, texts, is_all_written),
    ]
    # Words found in a transcription would otherwise be laid over its silent audio.
    silent = {name for name, recording in recordings.items() if recording.silent}
    return [
        replace(own, spans={name: own.spans[name] for name in own.spans if name not in silent})
        for own in tiers
    ]


def review_tier(step: Step, review: Review | None) -> ResultTier:
    """Over each sentence, its confidence and what to listen for."""
    spans = {}
    for doubt in step.read(review):
        text = f"{doubt.confidence:.2f} {doubt.reason}"
        spans[doubt.utterance_id] = [Shown(doubt.utterance_id, "review", 0, text, 0, math.inf)]
    return ResultTier("review", spans)


def _forced_words(step: Step, findings: Findings) -> dict[str, list[Shown]]:
    """Each word with its confidence and its phones, which are the user's if they changed them."""
    timed = step.read(findings.forced)
    letters = tier(timed, GRAPHEME_TIER)
    corrected: dict[tuple[str, int], list[Interval]] = {}
    corrections = step.read(findings.corrections)
    for span in corrections:
        if span.tier == GRAPHEME_TIER:
            corrected.setdefault((span.utterance_id, span.position), []).append(span)
    by_place = {(row.utterance_id, row.position): row for row in timed if row.tier == WORD_TIER}
    # A correction is kept even where the aligner could not use it, so that no export loses it.
    for span in (span for span in corrections if span.tier == WORD_TIER):
        by_place[span.utterance_id, span.position] = RatedInterval(**vars(span), confidence=1)
    words: dict[str, list[Shown]] = {}
    for word in by_place.values():
        name = word.utterance_id
        phones = corrected.get((name, word.position)) or [
            letter
            for letter in letters.get(name, ())
            if word.start_s <= (letter.start_s + letter.end_s) / 2 < word.end_s
        ]
        shown = replace(
            _shown(word, f"{word.confidence:.2f}", phones),
            is_own=word.confidence == 1,
            has_own_parts=(name, word.position) in corrected,
        )
        words.setdefault(name, []).append(shown)
    return words


def _alignment(step: Step, alignment: WordAlignment) -> dict[str, list[Shown]]:
    """Words that translate the same stretch of speech share an annotation."""
    rows = sorted(
        step.read(alignment), key=lambda r: (r.utterance_id, r.start_s, r.end_s, r.position)
    )
    words: dict[str, list[Shown]] = {}
    for (name, _, _), group in groupby(rows, key=lambda r: (r.utterance_id, r.start_s, r.end_s)):
        sharing = list(group)
        joined = replace(sharing[0], label=" ".join(word.label for word in sharing))
        note = " ".join(f"{word.confidence:.2f}" for word in sharing)
        positions = tuple(word.position for word in sharing)
        words.setdefault(name, []).append(replace(_shown(joined, note), positions=positions))
    return {name: meeting(spans) for name, spans in words.items()}


def _discovered(
    step: Step, defaults: Defaults, texts: Mapping[str, str], is_all_written: bool
) -> Iterator[ResultTier]:
    """What is guessed, for the utterances where the user's own text does not say."""
    for source, aligner in defaults.aligners.items():
        if source != "audio":
            links = {} if is_all_written else results.links(step, aligner)
            yield _guessed(f"alignment-{source}", {n: meeting(links[n]) for n in links}, texts)
    for source, segmenter in defaults.segmenters.items():
        if source != "graphemes" or is_unspaced(texts.values()):
            is_shown = source == "graphemes" or not is_all_written
            windows = defaults.other(GraphemeWindows)
            words = results.words(step, segmenter, windows) if is_shown else {}
            name = "words" if source == "audio" else f"words-{source}"
            yield _guessed(name, words, () if source == "graphemes" else texts)
    units = [] if is_all_written else step.read(defaults.other(Units))
    yield _guessed("phones", tier(units, UNIT_TIER), texts)


def _guessed(name: str, spans: Tier, left_out: Collection[str]) -> ResultTier:
    kept = {
        key: [_shown(s, f"{s.confidence:.2f}" if isinstance(s, RatedInterval) else "") for s in own]
        for key, own in spans.items()
        if key not in left_out
    }
    is_rated = any(span.note for own in kept.values() for span in own)
    return ResultTier(name, kept, f"{name}-confidence" if is_rated else "")


def _shown(span: Interval, note: str = "", parts: Sequence[Interval] = ()) -> Shown:
    # In Praat, a span with no label would be a gap.
    place = span.utterance_id, span.tier, span.position
    return Shown(*place, span.label or "?", span.start_s, span.end_s, note, tuple(parts))
