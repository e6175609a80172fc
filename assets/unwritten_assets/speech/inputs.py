"""Handing each system what it reads, and no more."""

from collections.abc import Iterator, Mapping, Sequence

from unwritten_assets.engine.stage import Step
from unwritten_assets.speech import audio
from unwritten_assets.speech.corpus import WrittenTranslation
from unwritten_corpus.records import (
    SILENCE_TIER,
    UNIT_TIER,
    Interval,
    Span,
    Tier,
    Transcription,
    tier,
)
from unwritten_corpus.segments import Link, by_seed
from unwritten_corpus.text import spell
from unwritten_models.speech.inputs import Alignment, Spoken, Unsegmented


def translations(step: Step) -> dict[str, str]:
    """Empty for a stage that does not read them."""
    if "written_translations" not in step.inputs:
        return {}
    return {
        row.utterance_id: row.text for row in step.read("written_translations", WrittenTranslation)
    }


def spoken(step: Step) -> dict[str, Spoken]:
    """Every utterance that decodes and is not silent.

    Speech is found from the signal, unless gold silences are read.
    """
    from unwritten_corpus.pauses import complement

    found, texts = audio.recordings(step), translations(step)
    if "gold_silences" in step.inputs:
        silences = _frames(tier(step.read("gold_silences", Interval), SILENCE_TIER))
        speech = {name: complement(silences.get(name, []), r.n_frames) for name, r in found.items()}
    else:
        speech = _frames(tier(step.read("audio_segments", Interval), audio.SPEECH_TIER))
    return {
        name: Spoken(tuple(texts.get(name, "").split()), log_mel, tuple(speech.get(name, ())))
        for name, log_mel in zip(found, audio.spectra(step), strict=True)
        if not found[name].silent
    }


def alignments(step: Step, asset: str, corpus: Mapping[str, Spoken]) -> Iterator[list[Alignment]]:
    """Each run of an aligner, as it returned it."""
    for run in by_seed(step.read(asset, Link)):
        found: dict[str, Alignment] = {
            name: [[] for _ in u.translation] for name, u in corpus.items()
        }
        for link in (link for own in run.values() for link in own):
            found[link.utterance_id][link.position].append(link.frames)
        yield [*found.values()]


def spelt(step: Step, alphabet: Sequence[str]) -> dict[str, list[list[str]]]:
    """The graphemes of each word of each transcription that has any."""
    rows = step.read("transcriptions", Transcription)
    return {row.utterance_id: words for row in rows if (words := spell(row.text, alphabet))}


def units(step: Step, source: str) -> Tier:
    return tier(step.read(source, Interval), UNIT_TIER)


def unsegmented(step: Step, source: str, alphabet: Sequence[str]) -> dict[str, Unsegmented]:
    """Bare symbols from `transcriptions` or from an asset of pseudo-phones."""
    if source == "transcriptions":
        symbols = {
            name: [s for word in words for s in word]
            for name, words in spelt(step, alphabet).items()
        }
    else:
        symbols = {name: [unit.label for unit in own] for name, own in units(step, source).items()}
    texts = translations(step)
    return {
        name: Unsegmented(tuple(texts.get(name, "").split()), tuple(own))
        for name, own in symbols.items()
    }


def _frames(intervals: Tier) -> dict[str, list[Span]]:
    return {name: [interval.frames for interval in own] for name, own in intervals.items()}
