"""Scoring discovered words and units."""

from collections.abc import Mapping, Sequence

from unwritten_assets.common.score_tables import Column, publish_scores, speech_columns
from unwritten_assets.engine.stage import Outcome, Step, recipe
from unwritten_assets.speech import audio, inputs
from unwritten_assets.speech.gold import fold_numbers
from unwritten_corpus.metrics import word_table
from unwritten_corpus.metrics.bootstrap import Estimate
from unwritten_corpus.metrics.published import griko_figures
from unwritten_corpus.metrics.scores import Entrant, Score, subsets, with_published
from unwritten_corpus.progress import tracked
from unwritten_corpus.records import GRAPHEME_TIER, Interval, Utterance, tier
from unwritten_corpus.reference import zrc
from unwritten_corpus.segments import Word, write_classes


@recipe("scores", version=2)
def word_scores(step: Step, entrants: Mapping[str, Entrant], alphabet: Sequence[str]) -> Outcome:
    """Word discovery, scored on boundaries, tokens and types, with NED, coverage and grouping.

    Protocol `paper` is the ZeroSpeech evaluator's, which rewards utterance edges and piles of
    cuts. Protocol `strict` counts inner boundaries, one to one.
    """
    items, scores = step.read("utterances", Utterance), list[Score]()
    groups = subsets(items)
    spelt = inputs.spelt(step, alphabet) if "transcriptions" in step.inputs else {}
    timed = step.read("zrc_reference", Interval) if "zrc_reference" in step.inputs else []
    exact = {version: zrc.from_intervals(timed, version) for version in ("sil", "no_sil")}
    sil, no_sil = (
        word_table.TimedGold(r.rounded(), fold_numbers(step, v)) for v, r in exact.items()
    )
    for asset, entrant in tracked([*entrants.items()], "systems scored"):
        found = step.read(asset, Word)
        if entrant.input != "graphemes":
            scorable = sil.reference.words.keys() & audio.recordings(step).keys()
            scores += word_table.paper_rows(entrant, found, sil, scorable, groups)
            scores += word_table.strict_time_rows(entrant, found, sil, scorable, groups)
            continue
        placed, with_times = word_table.place_graphemes(found, spelt, exact["no_sil"])
        if timed:
            scorable = word_table.matching(spelt, exact["no_sil"])
            scores += word_table.paper_rows(entrant, with_times, no_sil, scorable, groups)
            (step.folder / "classes").mkdir(exist_ok=True)
            first_run = [word for word in with_times if word.seed == with_times[0].seed]
            write_classes(step.folder / "classes" / f"{asset}.txt", first_run)
        scores += word_table.strict_text_rows(entrant, placed, spelt, groups)
    return publish_scores(
        step,
        with_published(scores, griko_figures(u.id for u in items)),
        "all",
        speech_columns("boundary"),
    )


@recipe("scores", version=1)
def unit_scores(step: Step, entrants: Mapping[str, Entrant]) -> Outcome:
    """How well each set of pseudo-phones agrees with the grapheme windows (NMI over frames)."""
    from unwritten_corpus.metrics.units import unit_nmi

    windows, scores = tier(step.read("grapheme_windows", Interval), GRAPHEME_TIER), list[Score]()
    for asset, entrant in entrants.items():
        units = inputs.units(step, asset)
        for subset, everyone in subsets(step.read("utterances", Utterance)).items():
            names = [name for name in everyone if name in units and name in windows]
            n_units = len({unit.label for name in names for unit in units[name]})
            estimates = {
                "nmi": Estimate(unit_nmi(units, windows, names)),
                "types": Estimate(n_units),
            }
            scores += entrant.rows(
                subset, "strict", estimates if names else {}, len(names), len(everyone)
            )
    return publish_scores(
        step, scores, "all", [Column("NMI", "strict", "nmi"), Column("units", "strict", "types")]
    )
