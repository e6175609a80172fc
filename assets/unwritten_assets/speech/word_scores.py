"""Scoring discovered words and units."""

from collections.abc import Mapping
from dataclasses import dataclass

from unwritten_assets.common.score_tables import Column, publish_scores, speech_columns
from unwritten_assets.engine.handles import Asset, Chosen
from unwritten_assets.engine.stage import Outcome, Step, recipe
from unwritten_assets.speech import audio, inputs
from unwritten_assets.speech.audio import AudioSegments
from unwritten_assets.speech.corpus import Folds, Transcriptions, Units, Utterances
from unwritten_assets.speech.gold import GraphemeWindows, ZrcReference, fold_numbers
from unwritten_assets.speech.questions import word_questions
from unwritten_assets.speech.words import Words
from unwritten_corpus.metrics import word_table
from unwritten_corpus.metrics.bootstrap import Estimate
from unwritten_corpus.metrics.published import griko_best, griko_figures
from unwritten_corpus.metrics.scores import Entrant, Score, subsets, with_published
from unwritten_corpus.metrics.summary import Measure, Question
from unwritten_corpus.progress import tracked
from unwritten_corpus.records import GRAPHEME_TIER, tier
from unwritten_corpus.reference import zrc
from unwritten_corpus.segments import write_classes
from unwritten_corpus.spelling import Conventions


@dataclass(frozen=True)
class TimedReference:
    """What it takes to score words against annotated times."""

    zrc: ZrcReference
    folds: Folds | None
    segments: AudioSegments


@recipe("scores", makes=Asset, version=6)
def word_scores(
    step: Step,
    entrants: Chosen[Mapping[Words, Entrant]],
    reference: TimedReference | None,
    transcriptions: Transcriptions | None,
    utterances: Utterances,
    *,
    conventions: Conventions,
) -> Outcome:
    """Word discovery, scored on boundaries, tokens and types, with NED, coverage and grouping.

    Protocol `paper` is the ZeroSpeech evaluator's, which rewards utterance edges and piles of
    cuts. Protocol `strict` counts inner boundaries, one to one.
    """
    items = step.read(utterances)
    groups = subsets(items)
    spelt = inputs.spelt(step, transcriptions, conventions)
    timed = step.read(reference.zrc) if reference else []
    folds = reference.folds if reference else None
    recordings = audio.recordings(step, reference.segments) if reference else {}
    exact = {version: zrc.from_intervals(timed, version) for version in ("sil", "no_sil")}
    sil = word_table.TimedGold(exact["sil"].rounded(), fold_numbers(step, folds, "sil"))
    no_sil = word_table.TimedGold(exact["no_sil"].rounded(), fold_numbers(step, folds, "no_sil"))
    scores: list[Score] = []
    for asset, entrant in tracked(list(entrants.items()), "systems scored"):
        discovered = step.read(asset)
        if entrant.input != "graphemes":
            scorable = sil.reference.words.keys() & recordings.keys()
            scores += word_table.paper_rows(entrant, discovered, sil, scorable, groups)
            scores += word_table.strict_time_rows(entrant, discovered, sil, scorable, groups)
            continue
        placed, with_times = word_table.place_graphemes(discovered, spelt, exact["no_sil"])
        if timed:
            scorable = word_table.matching(spelt, exact["no_sil"])
            scores += word_table.paper_rows(entrant, with_times, no_sil, scorable, groups)
            (step.folder / "classes").mkdir(exist_ok=True)
            first_run = [word for word in with_times if word.seed == with_times[0].seed]
            write_classes(step.folder / "classes" / f"{asset.name}.txt", first_run)
        scores += word_table.strict_text_rows(entrant, placed, spelt, groups)
    figures = griko_figures(item.id for item in items)
    scores = with_published(scores, figures)
    questions = word_questions(entrants.values(), griko_best(figures, "boundary_f"))
    columns = [
        *speech_columns("boundary"),
        Column("NED", "paper", "ned"),
        Column("NED without pauses", "paper", "word_ned"),
        Column("grouped", "paper", "grouped"),
    ]
    return publish_scores(step, scores, "all", columns, questions)


@recipe("scores", makes=Asset, version=4)
def unit_scores(
    step: Step,
    entrants: Chosen[Mapping[Units, Entrant]],
    grapheme_windows: GraphemeWindows,
    utterances: Utterances,
) -> Outcome:
    """How well each set of pseudo-phones agrees with the grapheme windows (NMI over frames)."""
    from unwritten_corpus.metrics.units import unit_nmi

    windows = tier(step.read(grapheme_windows), GRAPHEME_TIER)
    scores: list[Score] = []
    for asset, entrant in entrants.items():
        units = inputs.units(step, asset)
        for subset, everyone in subsets(step.read(utterances)).items():
            names = [name for name in everyone if name in units and name in windows]
            n_units = len({unit.label for name in names for unit in units[name]})
            estimates = {
                "nmi": Estimate(unit_nmi(units, windows, names)),
                "types": Estimate(n_units),
            }
            scores += entrant.rows(
                subset, "strict", estimates if names else {}, len(names), len(everyone)
            )
    columns = [Column("NMI", "strict", "nmi"), Column("units", "strict", "types")]
    measure = Measure("NMI", "strict", "nmi", "all")
    questions = [
        Question("Finding units of sound that agree with the letters", measure, entrant)
        for entrant in entrants.values()
        if entrant.default
    ]
    return publish_scores(step, scores, "all", columns, questions)
