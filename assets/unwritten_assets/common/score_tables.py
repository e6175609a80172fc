"""Writing a score table, and the short form of it that people read."""

from collections.abc import Sequence
from dataclasses import dataclass

from unwritten_assets.common import pictures
from unwritten_assets.engine.stage import Outcome, Step
from unwritten_corpus.metrics.scores import Score, write_scores


@dataclass(frozen=True)
class Column:
    """Shows a score's `value`, its `published` figure, or its value with the `interval`.

    It is of the table's own subset, unless it names another.
    """

    title: str
    protocol: str
    metric: str
    shows: str = "value"
    subset: str = ""


def speech_columns(name: str) -> list[Column]:
    """For the metrics NAME_p, NAME_r and NAME_f: the headline, then the paper's."""
    return [
        Column("strict F", "strict", f"{name}_f", "interval"),
        Column("sd", "strict", f"{name}_f_sd"),
        *(Column(f"paper {part.upper()}", "paper", f"{name}_{part}") for part in "prf"),
        Column("published F", "paper", f"{name}_f", "published"),
    ]


def publish_scores(
    step: Step, scores: Sequence[Score], subset: str, columns: Sequence[Column], **facts: str
) -> Outcome:
    """The first column is the headline, which is drawn. A star marks the default system."""
    write_scores(step.folder / "scores.csv", scores)
    shown = {(s.system, s.input, s.protocol, s.metric): s for s in scores if s.subset == subset}
    entrants = {(s.system, s.input): s.default for s in shown.values()}
    marks = {(s.system, s.input): s.pretrained for s in shown.values()}
    columns = [*columns, Column("left out", columns[0].protocol, "left_out")]
    every = {(s.system, s.input, s.subset, s.protocol, s.metric): s for s in scores}
    cells = {
        entrant: [
            _cell(every.get((*entrant, c.subset or subset, c.protocol, c.metric)), c)
            for c in columns
        ]
        for entrant in entrants
    }
    filled = [k for k in range(len(columns)) if any(row[k] for row in cells.values())]
    summary = [[f"system ({subset})", "input", *(columns[k].title for k in filled)]] + [
        [system + " *" * default, input, *(cells[system, input][k] for k in filled)]
        for (system, input), default in entrants.items()
    ]
    if any(encoders := [marks[entrant] for entrant in entrants]):
        for row, cell in zip(summary, ["pretrained", *encoders], strict=True):
            row.append(cell)
    headline = {
        f"{system} on {input}": score
        for system, input in entrants
        if (score := shown.get((system, input, columns[0].protocol, columns[0].metric)))
    }
    values = {name: round(score.value, 1) for name, score in headline.items()}
    defaults = [name for name, score in headline.items() if score.default]
    title = f"{columns[0].title} ({subset})"
    picture = pictures.bars(title, values, defaults) if values else None
    leaders = [f"{_cell(headline[name], columns[0])} for {name}" for name in defaults or headline]
    shown_first = {"headline": f"{title}: {'; '.join(leaders)}"} if leaders else {}
    # The UI plots each number over time.
    numbers = {f"{columns[0].metric}: {name}": value for name, value in values.items()}
    summary = summary if entrants else []
    return Outcome({**shown_first, **numbers, **facts}, picture=picture, summary=summary)


def _cell(score: Score | None, column: Column) -> str:
    if score is None:
        return ""
    if column.shows == "published":
        return "" if score.published is None else f"{score.published:g}"
    if column.metric in ("left_out", "train_left_out", "types"):
        return f"{score.value:.0f}"
    if column.shows == "interval" and score.low is not None:
        return f"{score.value:.1f} ({score.low:.1f}–{score.high:.1f})"
    return f"{score.value:.{3 if column.metric.endswith('p_value') else 1}f}"
