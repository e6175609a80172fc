"""One table that sets a project's speech corpora side by side."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from unwritten_assets.engine.handles import Asset
from unwritten_assets.engine.stage import Graph, Outcome, Step, recipe
from unwritten_assets.speech.audio import AudioSegments, recordings
from unwritten_assets.speech.corpus import Statistics
from unwritten_corpus.metrics.scores import read_scores

COMPARISON = "comparison"

_HEADLINES = {"alignment_scores": "link_f", "word_scores": "boundary_f"}


@dataclass(frozen=True)
class Compared:
    """The assets of one corpus that the table reads. `score_tables` is by headline metric."""

    segments: AudioSegments
    statistics: Statistics
    score_tables: Mapping[str, Asset]


def comparison_graph(graphs: Sequence[Graph]) -> Graph:
    comparison = Graph(COMPARISON)
    names = [graph.corpus for graph in graphs]
    comparison.add(corpora([_compared(graph) for graph in graphs], names=names))
    return comparison


def _compared(graph: Graph) -> Compared:
    score_tables = {
        metric: Asset(name).of_corpus(graph.corpus)
        for name, metric in _HEADLINES.items()
        if name in graph.stages
    }
    return Compared(
        AudioSegments("audio_segments").of_corpus(graph.corpus),
        Statistics("corpus_statistics").of_corpus(graph.corpus),
        score_tables,
    )


@recipe("scores", makes=Asset, version=1)
def corpora(step: Step, compared: Sequence[Compared], *, names: Sequence[str]) -> Outcome:
    """The speech corpora side by side: their sizes, and each system's strict F."""
    columns = [_column(step, corpus) for corpus in compared]
    measures = dict.fromkeys(measure for column in columns for measure in column)
    table = [["measure", *names]]
    for measure in measures:
        table.append([measure, *(column.get(measure, "") for column in columns)])
    with (step.folder / "corpora.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(table)
    return Outcome(summary=table)


def _column(step: Step, corpus: Compared) -> dict[str, str]:
    durations_s = [r.duration_s for r in recordings(step, corpus.segments).values()]
    column = {"utterances": str(len(durations_s)), "minutes": f"{sum(durations_s) / 60:.1f}"}
    for side in step.read(corpus.statistics):
        column |= {f"{side.side} tokens": str(side.tokens), f"{side.side} types": str(side.types)}
    for metric, table in corpus.score_tables.items():
        for score in read_scores(step.path(table) / "scores.csv"):
            if (score.subset, score.protocol) != ("all", "strict"):
                continue
            if score.metric == metric:
                mark = " (pretrained)" if score.pretrained else ""
                column[f"{metric}, {score.system} on {score.input}"] = f"{score.value:.1f}{mark}"
            elif score.metric == "left_out" and score.default:
                column[f"left out of {metric} on {score.input}"] = f"{score.value:.0f}"
    return column
