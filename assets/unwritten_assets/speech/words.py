"""Discovering acoustic units, and words."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from unwritten_assets.common import pictures
from unwritten_assets.engine.stage import Outcome, Step, recipe
from unwritten_assets.speech import audio, inputs
from unwritten_corpus.records import FRAMES_PER_S, UNIT_TIER, WORD_TIER, Interval, Span, Utterance
from unwritten_corpus.segments import Word, read_classes, write_classes
from unwritten_models.speech.inputs import Cuts, Unsegmented
from unwritten_models.speech.systems import ATTENTION, System

CLASSES = "_classes.txt"
NEURAL_RUNS = 5


@dataclass(frozen=True)
class AttentionRow:
    """The weights on the words of the translation, for each symbol in turn."""

    utterance_id: str
    seed: int
    weights: tuple[float, ...]


@recipe("words", version=2)
def pseudo_phones(step: Step, seed: int) -> Outcome:
    """Phone-like units found in the audio alone, by a Bayesian phone-loop HMM."""
    from unwritten_models.speech.units.discovery import discover_units

    corpus = inputs.spoken(step)
    found = zip(corpus, discover_units([*corpus.values()], seed), strict=True)
    units = [unit for name, spans in found for unit in audio.intervals(name, UNIT_TIER, spans)]
    step.write(Interval, units)
    return Outcome(
        {"units": len({u.label for u in units})}, picture=audio.example(step, {"units": units})
    )


@recipe("words", version=1)
def attention(step: Step, source: str, alphabet: Sequence[str], seed: int) -> Outcome:
    """The attention of five models that learn to produce the symbols from the translation."""
    from unwritten_models.speech.segmenters.neural import attention

    corpus, rows = inputs.unsegmented(step, source, alphabet), []
    for run in range(seed, seed + NEURAL_RUNS) if corpus else ():
        matrices = zip(corpus, attention([*corpus.values()], run), strict=True)
        rows += [
            AttentionRow(name, run, tuple(matrix.ravel().tolist())) for name, matrix in matrices
        ]
    step.write(AttentionRow, rows)
    return Outcome()


@recipe("words", version=1)
def words(
    step: Step, system: System, source: str, alphabet: Sequence[str], seeds: Sequence[int]
) -> Outcome:
    corpus = inputs.unsegmented(step, source, alphabet)
    if not corpus:
        runs = {}
    elif ATTENTION in system.reads:
        runs = dict(enumerate(system.load()(_attention_runs(step, corpus))))
    else:
        runs = {seed: system.load()([*corpus.values()], seed) for seed in seeds}
    # Times are attached only now: with them, a segmenter could read the words off.
    units = inputs.units(step, source) if source != "transcriptions" else {}
    found = [
        word
        for seed, run in runs.items()
        for name, cuts in zip(corpus, run, strict=True)
        for word in _cut(name, seed, corpus[name].symbols, cuts, units.get(name))
    ]
    return _publish(step, found)


@recipe("words", version=2)
def words_from_audio(
    step: Step, system: System, seeds: Sequence[int], aligner: str | None
) -> Outcome:
    corpus = inputs.spoken(step)
    known = inputs.units(step, "pseudo_phones") if "pseudo_phones" in step.inputs else {}
    units = {name: [(unit.label, unit.frames) for unit in known.get(name, [])] for name in corpus}
    # A segmenter that reads an alignment runs once for each of the aligner's seeds.
    given = (
        dict(enumerate(inputs.alignments(step, aligner, corpus)))
        if aligner
        else {s: s for s in seeds}
    )
    found = [
        Word(
            name, seed, _units_in(units[name], span), span[0] / FRAMES_PER_S, span[1] / FRAMES_PER_S
        )
        for seed, run in given.items()
        for name, spans in zip(corpus, system.load()([*corpus.values()], run), strict=True)
        for span in spans
    ]
    return _publish(step, found)


@recipe("words", version=1)
def own_words(step: Step, path: Path) -> Outcome:
    """Your own class file, read so that it is scored beside ours."""
    return _publish(step, [*read_classes(path, (u.id for u in step.read("utterances", Utterance)))])


def _cut(
    name: str, seed: int, symbols: Sequence[str], cuts: Cuts, units: Sequence[Interval] | None
) -> Iterable[Word]:
    for first, end in pairwise([0, *map(int, cuts), len(symbols)]):
        start_s, end_s = (units[first].start_s, units[end - 1].end_s) if units else (None, None)
        yield Word(
            name, seed, (" " if units else "").join(symbols[first:end]), start_s, end_s, first, end
        )


def _units_in(units: Sequence[tuple[str, Span]], span: Span) -> str:
    """A word of sound is spelt with the units whose middle lies in it."""
    return " ".join(
        label for label, (start, end) in units if 2 * span[0] <= start + end < 2 * span[1]
    )


def _attention_runs(
    step: Step, corpus: Mapping[str, Unsegmented]
) -> list[list[NDArray[np.float32]]]:
    (source,) = (need for need in step.inputs if need.startswith(ATTENTION))
    runs: dict[int, list[NDArray[np.float32]]] = {}
    for row in step.read(source, AttentionRow):
        shape = len(corpus[row.utterance_id].symbols), len(corpus[row.utterance_id].translation)
        runs.setdefault(row.seed, []).append(np.array(row.weights, dtype=np.float32).reshape(shape))
    return [*runs.values()]


def _publish(step: Step, found: Sequence[Word]) -> Outcome:
    step.write(Word, found)
    first_run = [word for word in found if word.seed == found[0].seed]
    types = Counter(word.label for word in first_run if word.label)
    facts = {"tokens": len(first_run), "types": len(types)}
    if first_run and first_run[0].start_s is not None:
        write_classes(step.folder / CLASSES, first_run)
    if "audio_segments" in step.inputs:
        timed = [Interval(w.utterance_id, WORD_TIER, 0, w.label, *w.times) for w in first_run]
        return Outcome(facts, picture=audio.example(step, {"words": timed}))
    commonest = {label[:40]: count for label, count in types.most_common(12)}
    return Outcome(
        facts, picture=pictures.bars("commonest words", commonest) if commonest else None
    )
