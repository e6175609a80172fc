"""Fitting the forced aligner to a corpus, and timing its transcriptions with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from unwritten_assets.engine.handles import Asset
from unwritten_assets.engine.stage import Check, Outcome, Step, recipe
from unwritten_assets.speech import audio, inputs
from unwritten_assets.speech.anchors import anchors
from unwritten_assets.speech.audio import Sound
from unwritten_assets.speech.corpus import Transcriptions
from unwritten_assets.speech.corrections import Corrections
from unwritten_assets.speech.encoded import encoder_record
from unwritten_assets.speech.gold import ForcedTimes, GoldTimes
from unwritten_corpus.progress import tracked
from unwritten_corpus.records import (
    FRAMES_PER_S,
    GRAPHEME_TIER,
    SILENCE_TIER,
    WORD_TIER,
    Interval,
    Problem,
    RatedInterval,
    Span,
)
from unwritten_corpus.spelling import Conventions, WrittenWord
from unwritten_corpus.storage.parquet import read_records

if TYPE_CHECKING:
    from unwritten_models.speech.forced.sentences import Timed, Transcribed

_FITS = Check("forced", "Each transcription fits in its audio.")


class SavedAligner(Asset):
    """Holds no model if no transcription fits in its audio."""


@dataclass(frozen=True)
class ToTime:
    """What the forced aligner reads. The last two are the times that the user has set."""

    sound: Sound
    transcriptions: Transcriptions
    annotated: GoldTimes | None = None
    corrections: Corrections | None = None


@dataclass(frozen=True)
class Lesson:
    """What one stretch of an utterance taught the model, so that it can be judged without that."""

    utterance_id: str
    row_starts: tuple[int, ...]


@dataclass(frozen=True)
class Verdict:
    """How sure the aligner is of an utterance, and why. `skill` is that of the whole model."""

    utterance_id: str
    confidence: float
    fit: float
    haste: float
    skill: float
    skipped_edges_s: tuple[float, ...]


@dataclass(frozen=True)
class _Sentence:
    name: str
    words: Sequence[WrittenWord]
    anchors: dict[int, Interval]
    heard: "Transcribed"


@recipe("alignment", makes=SavedAligner, version=1)
def forced_model(step: Step, given: ToTime, *, conventions: Conventions) -> Outcome:
    """The forced aligner, fitted to this corpus. `unwritten align` uses it on new recordings."""
    from unwritten_models.speech.forced import files
    from unwritten_models.speech.forced.model import fit

    sentences = _sentences(step, given, conventions)
    model, lessons = fit([sentence.heard for sentence in sentences])
    rows = [
        Lesson(sentence.name, tuple(starts.tolist()))
        for sentence, own in zip(sentences, lessons, strict=True)
        for starts in own
    ]
    step.write(Lesson, rows, "_lessons")
    if not model:
        return Outcome({"utterances": 0})
    if given.sound.encoded:
        model = replace(model, encoder=encoder_record(step, given.sound.encoded))
    files.save(step.folder, model, conventions)
    return Outcome(
        {
            "utterances": sum(map(bool, lessons)),
            "words that you timed": sum(len(sentence.anchors) for sentence in sentences),
            "skill at telling a wrong text, 0 to 1": round(model.calibration.skill, 2),
        }
    )


@recipe("alignment", makes=ForcedTimes, version=4, checks=[_FITS])
def forced_times(
    step: Step, aligner: SavedAligner, given: ToTime, *, conventions: Conventions
) -> Outcome:
    """The times of words and graphemes, with confidences. Times that you have set are kept."""
    from unwritten_models.speech.forced import files

    folder = step.path(aligner)
    model = files.load(folder)[0] if (folder / files.DESCRIPTION).exists() else None
    lessons: dict[str, list[Lesson]] = {}
    for lesson in read_records(folder / "_lessons.parquet", Lesson):
        lessons.setdefault(lesson.utterance_id, []).append(lesson)

    rows: list[RatedInterval] = []
    judged = []
    problems = []
    for sentence in tracked(_sentences(step, given, conventions), "utterances timed"):
        name = sentence.name
        taught = [np.array(own.row_starts, dtype=np.int32) for own in lessons.get(name, [])]
        if not (model and (timed := model.time(sentence.heard, taught))):
            reason = "its audio is too short for its transcription"
            problems.append(Problem(_FITS.name, name, reason))
            continue
        rows += _intervals(sentence, timed)
        edges_s = tuple(edge / FRAMES_PER_S for span in timed.skipped for edge in span)
        skill = model.calibration.skill
        judged.append(Verdict(name, timed.confidence, timed.fit, timed.haste, skill, edges_s))
    step.write(RatedInterval, rows)
    step.write(Verdict, judged, "_verdicts")

    n_set = sum(row.tier == WORD_TIER and row.confidence == 1 for row in rows)
    facts = {"word times": f"automatic, around {n_set:,} of yours" if n_set else "automatic"}
    shown = {
        f"{name} (automatic)": [row for row in rows if row.tier == name]
        for name in (WORD_TIER, GRAPHEME_TIER)
    }
    return Outcome(facts, problems, audio.example(step, given.sound.segments, shown))


def verdicts(step: Step, times: ForcedTimes) -> dict[str, Verdict]:
    rows = read_records(step.path(times) / "_verdicts.parquet", Verdict)
    return {row.utterance_id: row for row in rows}


def _sentences(step: Step, given: ToTime, conventions: Conventions) -> list[_Sentence]:
    from unwritten_models.speech.forced.sentences import Transcribed

    written = inputs.written(step, given.transcriptions, conventions)
    anchored = anchors(
        written, step.read(given.annotated), step.read(given.corrections), conventions
    )
    sentences = []
    for name, spoken in inputs.spoken(step, given.sound).items():
        if words := written.get(name):
            spans = {position: span.frames for position, span in anchored[name].items()}
            heard = Transcribed(
                spoken.log_mel, spoken.speech, [w.letters for w in words], spans, spoken.encoded
            )
            sentences.append(_Sentence(name, words, anchored[name], heard))
    return sentences


def _intervals(sentence: _Sentence, timed: "Timed") -> list[RatedInterval]:
    """The user's times are kept to the last digit, and their neighbours' meet them there."""
    from unwritten_corpus.pauses import complement

    exact_s: dict[int, float] = {}
    for anchor in sentence.anchors.values():
        exact_s.update(zip(anchor.frames, (anchor.start_s, anchor.end_s), strict=True))

    def seconds(span: Span) -> tuple[float, float]:
        return exact_s.get(span[0], span[0] / FRAMES_PER_S), exact_s.get(
            span[1], span[1] / FRAMES_PER_S
        )

    tiers: dict[str, list[tuple[str, float, float, float]]] = {WORD_TIER: [], GRAPHEME_TIER: []}
    for position, (written, word) in enumerate(zip(sentence.words, timed.words, strict=True)):
        set_span = sentence.anchors.get(position)
        times = (set_span.start_s, set_span.end_s) if set_span else seconds(word.span)
        tiers[WORD_TIER].append((written.text, *times, word.confidence))
        for letter, span in zip(written.typed_letters, word.letters, strict=True):
            tiers[GRAPHEME_TIER].append((letter, *seconds(span), word.confidence))
    sounding = [*(word.span for word in timed.words), *timed.skipped]
    pauses = complement(sounding, len(sentence.heard.log_mel))
    tiers[SILENCE_TIER] = [("", *seconds(pause), timed.confidence) for pause in pauses]
    return [
        RatedInterval(sentence.name, tier, position, *row)
        for tier, rows in tiers.items()
        for position, row in enumerate(rows)
    ]
