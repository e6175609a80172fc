"""What the default systems found, as tiers of intervals. Only a system's first run is shown."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

from unwritten_assets.engine.handles import Asset
from unwritten_assets.engine.stage import Step
from unwritten_assets.speech import audio
from unwritten_assets.speech.alignment import Links
from unwritten_assets.speech.audio import AudioSegments
from unwritten_assets.speech.corpus import Transcriptions, Units
from unwritten_assets.speech.gold import ForcedTimes, GraphemeWindows
from unwritten_assets.speech.words import Words
from unwritten_corpus.annotations.new_tiers import meeting
from unwritten_corpus.records import (
    SIL,
    TRANSLATION_TIER,
    UNIT_TIER,
    WORD_TIER,
    Interval,
    Tier,
    tier,
)
from unwritten_corpus.segments import Word, by_seed

_Kind = TypeVar("_Kind", bound=Asset)


@dataclass(frozen=True)
class Defaults:
    """The default aligner and the default segmenter on each input, and the other results shown."""

    aligners: Mapping[str, Links]
    segmenters: Mapping[str, Words]
    others: tuple[ForcedTimes | Units | GraphemeWindows, ...]

    def other(self, kind: type[_Kind]) -> _Kind | None:
        return next((asset for asset in self.others if isinstance(asset, kind)), None)


def system_tiers(step: Step, segments: AudioSegments, defaults: Defaults) -> dict[str, Tier]:
    """By the names that exports give them. The input is named unless it is the audio."""
    tiers = {}
    for source, aligner in defaults.aligners.items():
        linked = links(step, aligner)
        tiers[_named("alignment", source)] = {name: meeting(linked[name]) for name in linked}
    if forced := defaults.other(ForcedTimes):
        tiers["forced-words"] = tier(step.read(forced), WORD_TIER)
    for source, segmenter in defaults.segmenters.items():
        tiers[_named("words", source)] = words(step, segmenter, defaults.other(GraphemeWindows))
    tiers["phones"] = tier(step.read(defaults.other(Units)), UNIT_TIER)
    # Words found in a transcription would otherwise be laid over its silent audio.
    recordings = audio.recordings(step, segments)
    silent = {name for name, recording in recordings.items() if recording.silent}
    return {
        title: {name: intervals for name, intervals in by_utterance.items() if name not in silent}
        for title, by_utterance in tiers.items()
    }


def links(step: Step, aligner: Links) -> Tier:
    first_run = by_seed(step.read(aligner))[0]
    return tier(chain.from_iterable(first_run.values()), TRANSLATION_TIER)


def words(step: Step, segmenter: Words, grapheme_windows: GraphemeWindows | None) -> Tier:
    """Words found in graphemes are timed by those graphemes' windows, or else have no length.

    A pause on its own is no word.
    """
    first_run = by_seed(step.read(segmenter))[0]
    windows: Tier = {}
    if any(sentence[0].start_s is None for sentence in first_run.values()):
        for window in step.read(grapheme_windows):
            windows.setdefault(window.utterance_id, []).append(window)

    def times(word: Word, last_word: Word) -> tuple[float, float]:
        if word.start_s is not None:
            return word.times
        letters = windows.get(word.utterance_id, [])
        if len(letters) != last_word.end_symbol:
            return 0, 0
        letters = letters[word.first_symbol : word.end_symbol]
        return letters[0].start_s, letters[-1].end_s

    return {
        name: [
            Interval(name, WORD_TIER, position, word.label, *times(word, sentence[-1]))
            for position, word in enumerate(sentence)
            if set(word.label.split()) != {SIL}
        ]
        for name, sentence in first_run.items()
    }


def transcribed(step: Step, transcriptions: Transcriptions | None) -> dict[str, str]:
    return {row.utterance_id: row.text for row in step.read(transcriptions)}


def _named(task: str, source: str) -> str:
    return task if source == "audio" else f"{task}-{source}"
