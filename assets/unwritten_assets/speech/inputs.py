"""Handing each system what it reads, and no more."""

from collections.abc import Sequence

from unwritten_assets.engine.stage import Step
from unwritten_assets.speech import audio
from unwritten_assets.speech.audio import Sound
from unwritten_assets.speech.corpus import Transcriptions, Units, WrittenTranslations
from unwritten_assets.speech.gold import GoldSilences
from unwritten_corpus.records import (
    SILENCE_TIER,
    UNIT_TIER,
    Span,
    Tier,
    tier,
)
from unwritten_corpus.text import spell
from unwritten_models.speech.inputs import Spoken, Unsegmented


def translation_texts(step: Step, translations: WrittenTranslations | None) -> dict[str, str]:
    return {row.utterance_id: row.text for row in step.read(translations)}


def spoken(
    step: Step,
    sound: Sound,
    translations: WrittenTranslations | None = None,
    silences: GoldSilences | None = None,
) -> dict[str, Spoken]:
    """Every utterance that decodes and is not silent.

    Speech is found from the signal, unless gold `silences` are given.
    """
    from unwritten_corpus.pauses import complement

    recordings = audio.recordings(step, sound.segments)
    texts = translation_texts(step, translations)
    if silences:
        pauses = _frames(tier(step.read(silences), SILENCE_TIER))
        speech = {
            name: complement(pauses.get(name, []), recording.n_frames)
            for name, recording in recordings.items()
        }
    else:
        speech = _frames(tier(step.read(sound.segments), audio.SPEECH_TIER))
    return {
        name: Spoken(tuple(texts.get(name, "").split()), log_mel, tuple(speech.get(name, ())))
        for name, log_mel in zip(recordings, audio.spectra(step, sound), strict=True)
        if not recordings[name].silent
    }


def spelt(
    step: Step, transcriptions: Transcriptions | None, alphabet: Sequence[str]
) -> dict[str, list[list[str]]]:
    """The graphemes of each word of each transcription that has any."""
    rows = step.read(transcriptions)
    return {row.utterance_id: words for row in rows if (words := spell(row.text, alphabet))}


def units(step: Step, source: Units | None) -> Tier:
    return tier(step.read(source), UNIT_TIER)


def unsegmented(
    step: Step,
    source: Transcriptions | Units,
    translations: WrittenTranslations | None,
    alphabet: Sequence[str],
) -> dict[str, Unsegmented]:
    """Bare symbols, with neither word breaks nor times."""
    symbols = {}
    if isinstance(source, Transcriptions):
        for name, words in spelt(step, source, alphabet).items():
            symbols[name] = tuple(grapheme for word in words for grapheme in word)
    else:
        for name, intervals in units(step, source).items():
            symbols[name] = tuple(unit.label for unit in intervals)
    texts = translation_texts(step, translations)
    return {
        name: Unsegmented(tuple(texts.get(name, "").split()), symbols[name]) for name in symbols
    }


def _frames(intervals: Tier) -> dict[str, list[Span]]:
    return {name: [span.frames for span in spans] for name, spans in intervals.items()}
