"""The report of a speech corpus."""

import base64
from collections.abc import Iterator, Sequence

import numpy as np

from unwritten_assets.common.report.page import Entry, Outline, media_name, write_report
from unwritten_assets.engine.stage import Outcome, Step, recipe
from unwritten_assets.speech import audio, results
from unwritten_assets.speech.results import Defaults
from unwritten_corpus.annotations.new_tiers import lanes
from unwritten_corpus.media.audio import HOP, Samples
from unwritten_corpus.progress import tracked
from unwritten_corpus.records import TRANSLATION_TIER, WORD_TIER, Interval, Utterance, tier
from unwritten_corpus.storage.files import link

_GOLD = {"gold words": WORD_TIER, "gold alignment": TRANSLATION_TIER}


@recipe("report", version=2)
def report(step: Step, about: Outline, defaults: Defaults) -> Outcome:
    """A page that works offline: scores, problems, and every utterance to see and hear."""
    return write_report(step, about, _entries(step, defaults))


def _entries(step: Step, defaults: Defaults) -> Iterator[Entry]:
    timed = step.read("gold_times", Interval) if "gold_times" in step.inputs else []
    tiers = {name: tier(timed, own) for name, own in _GOLD.items()}
    tiers |= results.system_tiers(step, defaults)
    found, written = audio.recordings(step), results.transcribed(step)
    for item in tracked(step.read("utterances", Utterance), "utterances drawn"):
        detail: dict[str, object] = {"source": item.place}
        if recording := found.get(item.id):
            name, seconds = media_name(item.id, ".wav"), recording.duration_s
            link(step.inputs["audio_segments"] / recording.file, step.folder / name)
            shown = [
                {"name": title, "gold": title in _GOLD, "lanes": _lanes(own[item.id], seconds)}
                for title, own in tiers.items()
                if item.id in own
            ]
            peaks = _peaks(audio.samples(step, recording))
            detail |= {"audio": name, "seconds": seconds, "peaks": peaks, "tiers": shown}
        texts = {"transcription": written.get(item.id, ""), "translation": item.translation}
        facts = [fact for fact in (item.speaker, item.split) if fact]
        yield Entry(item.id, facts, {role: text for role, text in texts.items() if text}, detail)


def _lanes(intervals: Sequence[Interval], seconds: float) -> list[list[tuple[float, float, str]]]:
    spans = [(round(i.start_s, 3), round(min(i.end_s, seconds), 3)) for i in intervals]
    return [[(*spans[k], intervals[k].label) for k in row] for row in lanes(spans)]


def _peaks(samples: Samples) -> str:
    """A byte for the loudest sample of each frame, in base 64."""
    peaks = np.maximum.reduceat(np.abs(samples), np.arange(0, len(samples), HOP))
    return base64.b64encode((255 * peaks / max(peaks.max(), 1e-6)).astype(np.uint8)).decode()
