"""Timing a transcription's words and graphemes."""

from dataclasses import replace

from unwritten_assets.engine.stage import Check, Outcome, Step, recipe
from unwritten_assets.speech import audio, inputs
from unwritten_assets.speech.audio import Sound
from unwritten_assets.speech.corpus import Transcriptions
from unwritten_assets.speech.corrections import Corrections
from unwritten_assets.speech.gold import ForcedTimes, GoldTimes
from unwritten_corpus.records import (
    GRAPHEME_TIER,
    SILENCE_TIER,
    WORD_TIER,
    Interval,
    Problem,
    RatedInterval,
    Span,
)
from unwritten_corpus.spelling import Conventions


@recipe(
    "alignment",
    makes=ForcedTimes,
    version=3,
    checks=[Check("forced", "Each transcription fits in its audio.")],
)
def forced_times(
    step: Step,
    sound: Sound,
    transcriptions: Transcriptions,
    anchors: GoldTimes | None,
    corrections: Corrections | None,
    *,
    conventions: Conventions,
) -> Outcome:
    """Automatic times for the words and graphemes, from an HMM trained on this corpus alone."""
    from unwritten_corpus.pauses import complement
    from unwritten_models.speech.forced import force_align

    spoken = inputs.spoken(step, sound)
    spelt = inputs.spelt(step, transcriptions, conventions)
    written = inputs.written(step, transcriptions, conventions)
    words = {name: [w.text for w in written[name] if w.letters] for name in written}
    names = [name for name in spoken if name in spelt]
    aligned = force_align([spoken[n] for n in names], [spelt[n] for n in names]) if names else []
    timed: list[Interval] = []
    problems = []
    for name, spans_by_word in zip(names, aligned, strict=True):
        if spans_by_word is None:
            problems.append(Problem("forced", name, "its audio is too short for its transcription"))
            continue
        word_spans = [(spans[0][0], spans[-1][1]) for spans in spans_by_word]
        letters: list[tuple[str, Span]] = []
        for word, spans in zip(spelt[name], spans_by_word, strict=True):
            letters += zip(word, spans, strict=True)
        pauses = complement(word_spans, spoken[name].n_frames)
        timed += audio.intervals(name, WORD_TIER, list(zip(words[name], word_spans, strict=True)))
        timed += audio.intervals(name, GRAPHEME_TIER, letters)
        timed += audio.intervals(name, SILENCE_TIER, [("", pause) for pause in pauses])
    # A corrected word is an anchor at its position, and overrules an annotated time.
    corrected = {
        (w.utterance_id, w.position): w for w in step.read(corrections) if w.tier == WORD_TIER
    }
    rated = []
    for row in timed:
        own = corrected.get((row.utterance_id, row.position)) if row.tier == WORD_TIER else None
        if row.tier == WORD_TIER and not own:
            before, after = (corrected.get((row.utterance_id, row.position + k)) for k in (-1, 1))
            start_s = max(row.start_s, before.end_s) if before else row.start_s
            row = replace(
                row, start_s=start_s, end_s=min(row.end_s, after.start_s) if after else row.end_s
            )
        rated.append(RatedInterval(**vars(own or row), confidence=1 if own else 0.5))
    step.write(RatedInterval, rated)
    shown = {
        f"{name} (automatic)": [interval for interval in timed if interval.tier == name]
        for name in (WORD_TIER, GRAPHEME_TIER)
    }
    picture = audio.example(step, sound.segments, shown)
    return Outcome({"word times": "automatic"}, problems, picture)
