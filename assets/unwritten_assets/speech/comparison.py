"""One table that sets a project's speech corpora side by side."""

import csv
from collections.abc import Sequence

from unwritten_assets.engine.stage import Graph, Outcome, Step, recipe
from unwritten_assets.speech.audio import Recording
from unwritten_corpus.metrics.scores import read_scores
from unwritten_corpus.statistics import TextStatistics

COMPARISON = "comparison"

_HEADLINES = {"alignment_scores": "link_f", "word_scores": "boundary_f"}


def comparison_graph(graphs: Sequence[Graph]) -> Graph:
    graph, wanted = Graph(COMPARISON), ("audio_segments", "corpus_statistics", *_HEADLINES)
    needs = [f"{g.corpus}/{name}" for g in graphs for name in g.present(*wanted)]
    graph.add(corpora, needs, names=[g.corpus for g in graphs])
    return graph


@recipe("scores", version=1)
def corpora(step: Step, names: Sequence[str]) -> Outcome:
    """The speech corpora side by side: their sizes, and each system's strict F."""
    columns = [_column(step, name) for name in names]
    measures = dict.fromkeys(measure for column in columns for measure in column)
    table = [
        ["measure", *names],
        *([m, *(column.get(m, "") for column in columns)] for m in measures),
    ]
    with (step.folder / "corpora.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(table)
    return Outcome(summary=table)


def _column(step: Step, corpus: str) -> dict[str, str]:
    found = step.read(f"{corpus}/audio_segments", Recording, "_recordings")
    column = {
        "utterances": str(len(found)),
        "minutes": f"{sum(r.duration_s for r in found) / 60:.1f}",
    }
    for side in step.read(f"{corpus}/corpus_statistics", TextStatistics):
        column |= {f"{side.side} tokens": str(side.tokens), f"{side.side} types": str(side.types)}
    for asset, metric in _HEADLINES.items():
        folder = step.inputs.get(f"{corpus}/{asset}")
        for s in read_scores(folder / "scores.csv") if folder else []:
            if (s.subset, s.protocol, s.metric) == ("all", "strict", metric):
                column[f"{metric}, {s.system} on {s.input}"] = f"{s.value:.1f}"
            elif (s.subset, s.protocol, s.metric) == ("all", "strict", "left_out") and s.default:
                column[f"left out of {metric} on {s.input}"] = f"{s.value:.0f}"
    return column
