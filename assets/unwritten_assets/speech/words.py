"""Discovering acoustic units, and words."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from unwritten_assets.common import pictures
from unwritten_assets.engine.handles import Chosen, Table
from unwritten_assets.engine.stage import Outcome, Step, recipe
from unwritten_assets.speech import audio, inputs
from unwritten_assets.speech.alignment import Links
from unwritten_assets.speech.audio import AudioSegments, Sound
from unwritten_assets.speech.corpus import Transcriptions, Units, Utterances, WrittenTranslations
from unwritten_assets.speech.discovery_scope import DiscoveryScope, within
from unwritten_corpus.records import FRAMES_PER_S, UNIT_TIER, WORD_TIER, Interval, Span
from unwritten_corpus.segments import Word, by_seed, read_classes, write_classes
from unwritten_corpus.spelling import Conventions
from unwritten_models.speech.inputs import Cuts, Spoken, Unsegmented
from unwritten_models.speech.protocols import AudioSegmenter, Segmenter

CLASSES = "_classes.txt"
NEURAL_RUNS = 5


@dataclass(frozen=True)
class AttentionRow:
    """One symbol of an utterance. The rows are in the order of the symbols."""

    utterance_id: str
    """The utterance's id."""
    seed: int
    """The seed of the system's run."""
    weights: tuple[float, ...]
    """The symbol's weight on each word of the translation."""


class AttentionRuns(Table[AttentionRow]):
    row = AttentionRow


class Words(Table[Word]):
    """The runs of a segmenter."""

    row = Word


@recipe("words", makes=Units, version=2)
def pseudo_phones(step: Step, sound: Sound, scope: DiscoveryScope | None, *, seed: int) -> Outcome:
    """Phone-like units found in the audio alone, by a Bayesian phone-loop HMM."""
    from unwritten_models.speech.units.discovery import discover_units

    corpus = within(step, scope, "audio", inputs.spoken(step, sound))
    units = []
    for name, spans in zip(corpus, discover_units(list(corpus.values()), seed), strict=True):
        units += audio.intervals(name, UNIT_TIER, spans)
    step.write(Interval, units)
    facts = {"units": len({unit.label for unit in units})}
    return Outcome(facts, picture=audio.example(step, sound.segments, {"units": units}))


@recipe("words", makes=AttentionRuns, version=2)
def attention(
    step: Step,
    source: Chosen[Transcriptions | Units],
    translations: WrittenTranslations,
    *,
    conventions: Conventions,
    seed: int,
) -> Outcome:
    """The attention of five models that learn to produce the symbols from the translation."""
    from unwritten_models.speech.segmenters.neural import attention

    corpus = inputs.unsegmented(step, source, translations, conventions)
    rows = []
    for run in range(seed, seed + NEURAL_RUNS) if corpus else ():
        for name, matrix in zip(corpus, attention(list(corpus.values()), run), strict=True):
            rows.append(AttentionRow(name, run, tuple(matrix.ravel().tolist())))
    step.write(AttentionRow, rows)
    return Outcome()


@recipe("words", makes=Words, version=2)
def words(
    step: Step,
    source: Chosen[Transcriptions | Units],
    translations: WrittenTranslations | None,
    attention: AttentionRuns | None,
    scope: DiscoveryScope | None,
    *,
    system: Segmenter,
    conventions: Conventions,
    seeds: Sequence[int],
) -> Outcome:
    corpus = inputs.unsegmented(step, source, translations, conventions)
    corpus = within(step, scope, "graphemes", corpus)
    variants = _with_attention(step, corpus, attention, system) if attention else [corpus]
    # Times are attached only afterwards: with them, a segmenter could read the words off.
    units = inputs.units(step, source) if isinstance(source, Units) else {}
    discovered: list[Word] = []
    for seed, variant in system.runs(variants, seeds):
        for name, cuts in system.run(variant, seed).items():
            discovered += _cut(name, seed, corpus[name].symbols, cuts, units.get(name))
    return publish(step, discovered)


@recipe("words", makes=Words, version=3)
def words_from_audio(
    step: Step,
    sound: Sound,
    translations: WrittenTranslations | None,
    spelling: Units | None,
    aligner: Chosen[Links | None],
    scope: DiscoveryScope | None,
    *,
    system: AudioSegmenter,
    seeds: Sequence[int],
) -> Outcome:
    corpus = within(step, scope, "audio", inputs.spoken(step, sound, translations))
    variants = with_alignments(step, corpus, translations, aligner) if aligner else [corpus]
    units = inputs.units(step, spelling)
    discovered = []
    for seed, variant in system.runs(variants, seeds):
        for name, spans in system.run(variant, seed).items():
            labelled = [(unit.label, unit.frames) for unit in units.get(name, [])]
            for start, end in spans:
                label = _units_in(labelled, (start, end))
                discovered.append(Word(name, seed, label, start / FRAMES_PER_S, end / FRAMES_PER_S))
    return publish(step, discovered, sound.segments)


@recipe("words", makes=Words, version=1)
def own_words(step: Step, utterances: Utterances, *, path: Path) -> Outcome:
    """Your own class file, read so that it is scored beside ours."""
    ids = [item.id for item in step.read(utterances)]
    return publish(step, list(read_classes(path, ids)))


def _cut(
    name: str, seed: int, symbols: Sequence[str], cuts: Cuts, units: Sequence[Interval] | None
) -> Iterable[Word]:
    for first, end in pairwise([0, *cuts, len(symbols)]):
        if units:
            label = " ".join(symbols[first:end])
            yield Word(name, seed, label, units[first].start_s, units[end - 1].end_s, first, end)
        else:
            yield Word(name, seed, "".join(symbols[first:end]), None, None, first, end)


def _units_in(units: Sequence[tuple[str, Span]], span: Span) -> str:
    """A word of sound is spelt with the units whose middle lies in it."""
    return " ".join(
        label for label, (start, end) in units if 2 * span[0] <= start + end < 2 * span[1]
    )


def _with_attention(
    step: Step, corpus: Mapping[str, Unsegmented], attention: AttentionRuns, system: Segmenter
) -> list[dict[str, Unsegmented]]:
    """The corpus with every run's attention, or once with each run's."""
    runs: dict[int, dict[str, NDArray[np.float32]]] = {}
    for row in step.read(attention):
        utterance = corpus[row.utterance_id]
        shape = len(utterance.symbols), len(utterance.translation)
        matrix = np.array(row.weights, dtype=np.float32).reshape(shape)
        runs.setdefault(row.seed, {})[row.utterance_id] = matrix
    groups = [[run] for run in runs.values()] if system.per_attention_run else [[*runs.values()]]
    return [
        {
            name: replace(u, attention=tuple(run[name] for run in group))
            for name, u in corpus.items()
        }
        for group in groups
    ]


def with_alignments(
    step: Step,
    corpus: Mapping[str, Spoken],
    translations: WrittenTranslations | None,
    aligner: Links,
) -> list[dict[str, Spoken]]:
    """The corpus once for each run of the aligner."""
    words = inputs.translated(step, translations)
    variants = []
    for run in by_seed(step.read(aligner)):
        variant = {}
        for name, utterance in corpus.items():
            aligned: dict[int, list[Span]] = {position: [] for position in words.get(name, {})}
            for link in run.get(name, []):
                aligned[link.position].append(link.frames)
            variant[name] = replace(utterance, alignment=list(aligned.values()))
        variants.append(variant)
    return variants


def publish(
    step: Step,
    discovered: Sequence[Word],
    segments: AudioSegments | None = None,
    kind: type[Word] = Word,
) -> Outcome:
    step.write(kind, discovered)
    first_run = [word for word in discovered if word.seed == discovered[0].seed]
    types = Counter(word.label for word in first_run if word.label)
    facts = {"tokens": len(first_run), "types": len(types)}
    if first_run and first_run[0].start_s is not None:
        write_classes(step.folder / CLASSES, first_run)
    if segments:
        timed = [Interval(w.utterance_id, WORD_TIER, 0, w.label, *w.times) for w in first_run]
        return Outcome(facts, picture=audio.example(step, segments, {"words": timed}))
    commonest = {label[:40]: count for label, count in types.most_common(12)}
    picture = pictures.bars("commonest words", commonest) if commonest else None
    return Outcome(facts, picture=picture)
