"""The rows of a `scores.csv`."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field, fields, replace
from pathlib import Path

from unwritten_corpus.metrics.bootstrap import Estimate
from unwritten_corpus.records import SPLITS, Item
from unwritten_corpus.storage.keyed_fields import EARLIER

UNSEEN = "test-unseen"
"""The subset of test sentences that training does not have."""

FEWEST_ITEMS = 10
"""A subset with fewer shows nothing for sure. A translator's gets no interval and no p-value."""

_ERROR_RATES = "wer", "cer"


@dataclass(frozen=True)
class Score:
    """One measure of one system."""

    system: str
    """The system that is scored."""
    input: str
    """What the system was given."""
    subset: str
    """The items scored: all, or a split."""
    protocol: str
    """The rules of scoring: ours, or a paper's."""
    metric: str
    """What is measured."""
    value: float
    """The score from 0 to 100, or a count."""
    low: float | None = None
    """The lower end of its 95% bootstrap interval."""
    high: float | None = None
    """The upper end of that interval."""
    published: float | None = None
    """The paper's figure for this row, if any."""
    default: bool = False
    """Whether the product uses this system on this input."""
    pretrained: str = ""
    """The pretrained speech encoder that the system draws on, if any."""


@dataclass(frozen=True)
class Entrant:
    """A system on one input. `default` marks the one that the product uses on that input."""

    system: str
    input: str
    default: bool = False
    pretrained: str = field(default="", metadata={EARLIER: ""})

    def rows(
        self,
        subset: str,
        protocol: str,
        estimates: Mapping[str, Estimate],
        n_scored: int,
        n_items: int,
    ) -> Iterator[Score]:
        """The estimates, and how many of the subset's `n_items` they count and leave out."""
        counts = {"items": Estimate(n_scored), "left_out": Estimate(n_items - n_scored)}
        for metric, e in {**estimates, **counts}.items():
            place = self.system, self.input, subset, protocol, metric
            yield Score(
                *place, e.value, e.low, e.high, default=self.default, pretrained=self.pretrained
            )


def merit(metric: str, value: float) -> float:
    """Higher is better, whatever the metric."""
    return -value if metric in _ERROR_RATES else value


def subsets(items: Sequence[Item]) -> dict[str, list[str]]:
    """The ids in `all`, and in each split that has any."""
    splits = {split: [item.id for item in items if item.split == split] for split in SPLITS}
    return {"all": [item.id for item in items]} | {s: ids for s, ids in splits.items() if ids}


def with_published(
    scores: Iterable[Score], figures: Mapping[tuple[str, ...], float]
) -> list[Score]:
    """`figures` is keyed by a row's first five columns."""
    return [replace(score, published=figures.get(astuple(score)[:5])) for score in scores]


def write_scores(path: Path, scores: Iterable[Score]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(column.name for column in fields(Score))
        writer.writerows(map(_cell, astuple(score)) for score in scores)


def read_scores(path: Path) -> list[Score]:
    with path.open(encoding="utf-8", newline="") as file:
        return [_parsed(row) for row in csv.DictReader(file)]


def _parsed(row: Mapping[str, str]) -> Score:
    return Score(
        system=row["system"],
        input=row["input"],
        subset=row["subset"],
        protocol=row["protocol"],
        metric=row["metric"],
        value=float(row["value"]),
        low=_number(row["low"]),
        high=_number(row["high"]),
        published=_number(row["published"]),
        default=row["default"] == "true",
        pretrained=row.get("pretrained", ""),
    )


def _number(cell: str) -> float | None:
    return float(cell) if cell else None


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return round(value, 4) if isinstance(value, float) else value
