"""The report of a speech corpus."""

import base64
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from unwritten_assets.common.exports import Shown
from unwritten_assets.common.report.page import Entry, Outline, Unsure, media_name, write_report
from unwritten_assets.engine.handles import Asset, Chosen
from unwritten_assets.engine.stage import Outcome, Step, recipe
from unwritten_assets.speech import audio, results
from unwritten_assets.speech.audio import AudioSegments
from unwritten_assets.speech.corpus import Transcriptions, Utterances
from unwritten_assets.speech.gold import GoldTimes
from unwritten_assets.speech.shown_tiers import Findings, shown_tiers
from unwritten_corpus.annotations.new_tiers import lanes
from unwritten_corpus.media.audio import HOP, Samples
from unwritten_corpus.progress import tracked
from unwritten_corpus.records import TRANSLATION_TIER, WORD_TIER, Interval, tier
from unwritten_corpus.storage.files import link

_GOLD = {"gold words": WORD_TIER, "gold alignment": TRANSLATION_TIER}
_CORRECTED = "your corrections"


@recipe("report", makes=Asset, version=3)
def report(
    step: Step,
    shown: Sequence[Asset],
    utterances: Utterances,
    segments: AudioSegments,
    transcriptions: Transcriptions | None,
    gold_times: GoldTimes | None,
    findings: Chosen[Findings],
    *,
    about: Outline,
) -> Outcome:
    """A page that works offline: scores, problems, and every utterance to see and hear."""
    timed = step.read(gold_times)
    written = results.transcribed(step, transcriptions)
    tiers: dict[str, Mapping[str, Sequence[Interval]]] = {}
    tiers |= {title: tier(timed, name) for title, name in _GOLD.items()}
    tiers[_CORRECTED] = tier(step.read(findings.corrections), WORD_TIER)
    for result in shown_tiers(step, segments, written, findings):
        tiers[result.name] = result.spans
        if result.parts:
            tiers[result.parts] = {
                name: [part for span in spans for part in span.parts]
                for name, spans in result.spans.items()
            }
    doubts = [
        Unsure(row.utterance_id, row.confidence, row.reason) for row in step.read(findings.review)
    ]
    return write_report(step, about, _entries(step, utterances, segments, written, tiers), doubts)


def _entries(
    step: Step,
    utterances: Utterances,
    segments: AudioSegments,
    written: Mapping[str, str],
    tiers: Mapping[str, Mapping[str, Sequence[Interval]]],
) -> Iterator[Entry]:
    recordings = audio.recordings(step, segments)
    for item in tracked(step.read(utterances), "utterances drawn"):
        detail: dict[str, object] = {"source": item.place}
        if recording := recordings.get(item.id):
            name = media_name(item.id, ".wav")
            seconds = recording.duration_s
            link(step.path(segments) / recording.file, step.folder / name)
            drawn = [
                {
                    "name": title,
                    "gold": title in (*_GOLD, _CORRECTED),
                    "lanes": _lanes(spans[item.id], seconds),
                }
                for title, spans in tiers.items()
                if item.id in spans
            ]
            peaks = _peaks(audio.samples(step, segments, recording))
            detail |= {"audio": name, "seconds": seconds, "peaks": peaks, "tiers": drawn}
        texts = {"transcription": written.get(item.id, ""), "translation": item.translation}
        facts = [fact for fact in (item.speaker, item.split) if fact]
        yield Entry(item.id, facts, {role: text for role, text in texts.items() if text}, detail)


def _lanes(
    intervals: Sequence[Interval], seconds: float
) -> list[list[tuple[float, float, str, str]]]:
    """Each span with its label and its confidence, if it has one."""
    spans = [(round(i.start_s, 3), round(min(i.end_s, seconds), 3)) for i in intervals]
    notes = [i.note if isinstance(i, Shown) else "" for i in intervals]
    return [[(*spans[k], intervals[k].label, notes[k]) for k in row] for row in lanes(spans)]


def _peaks(samples: Samples) -> str:
    """A byte for the loudest sample of each frame, in base 64."""
    peaks = np.maximum.reduceat(np.abs(samples), np.arange(0, len(samples), HOP))
    return base64.b64encode((255 * peaks / max(peaks.max(), 1e-6)).astype(np.uint8)).decode()
