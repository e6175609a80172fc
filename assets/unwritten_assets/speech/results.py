"""What the default systems found, as tiers of intervals. Only a system's first run is shown."""

from collections.abc import Mapping
from dataclasses import dataclass

from unwritten_assets.engine.stage import Step
from unwritten_assets.speech import audio
from unwritten_corpus.annotations.new_tiers import meeting
from unwritten_corpus.records import (
    SIL,
    TRANSLATION_TIER,
    UNIT_TIER,
    WORD_TIER,
    Interval,
    Tier,
    Transcription,
    tier,
)
from unwritten_corpus.segments import Link, Word, by_seed


@dataclass(frozen=True)
class Defaults:
    """The asset of the default aligner and of the default segmenter on each input.

    `others` has `pseudo_phones` and, if they exist, `forced_times` and `grapheme_windows`.
    """

    aligners: Mapping[str, str]
    segmenters: Mapping[str, str]
    others: tuple[str, ...]

    @property
    def assets(self) -> list[str]:
        return [*self.aligners.values(), *self.segmenters.values(), *self.others]


def system_tiers(step: Step, defaults: Defaults) -> dict[str, Tier]:
    """By the names that exports give them. The input is named unless it is the audio."""
    tiers = {
        _named("alignment", source): {k: meeting(own) for k, own in links(step, asset).items()}
        for source, asset in defaults.aligners.items()
    }
    if "forced_times" in defaults.others:
        tiers["forced-words"] = tier(step.read("forced_times", Interval), WORD_TIER)
    tiers |= {_named("words", s): words(step, asset) for s, asset in defaults.segmenters.items()}
    tiers["phones"] = tier(step.read("pseudo_phones", Interval), UNIT_TIER)
    # Words found in a transcription would otherwise be laid over its silent audio.
    silent = {name for name, recording in audio.recordings(step).items() if recording.silent}
    return {
        title: {name: intervals for name, intervals in found.items() if name not in silent}
        for title, found in tiers.items()
    }


def links(step: Step, asset: str) -> Tier:
    first_run = by_seed(step.read(asset, Link))[0]
    return tier((link for own in first_run.values() for link in own), TRANSLATION_TIER)


def words(step: Step, asset: str) -> Tier:
    """Words found in graphemes are timed by those graphemes' windows, or else have no length.

    A pause on its own is no word.
    """
    first_run, windows = by_seed(step.read(asset, Word))[0], dict[str, list[Interval]]()
    untimed = any(own[0].start_s is None for own in first_run.values())
    for window in step.read("grapheme_windows", Interval) if untimed else ():
        windows.setdefault(window.utterance_id, []).append(window)

    def times(word: Word, last: Word) -> tuple[float, float]:
        if word.start_s is not None:
            return word.times
        if len(own := windows.get(word.utterance_id, [])) != last.end_symbol:
            return 0, 0
        own = own[word.first_symbol : word.end_symbol]
        return own[0].start_s, own[-1].end_s

    return {
        name: [
            Interval(name, WORD_TIER, k, word.label, *times(word, own[-1]))
            for k, word in enumerate(own)
            if {*word.label.split()} != {SIL}
        ]
        for name, own in first_run.items()
    }


def transcribed(step: Step) -> dict[str, str]:
    """Empty for a corpus that has no transcriptions."""
    rows = step.read("transcriptions", Transcription) if "transcriptions" in step.inputs else []
    return {row.utterance_id: row.text for row in rows}


def _named(task: str, source: str) -> str:
    return task if source == "audio" else f"{task}-{source}"
