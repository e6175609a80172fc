"""Writing the report: one page, an index of its items, and their details in small files."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from unwritten_assets.common.corpus import Corpus
from unwritten_assets.common.report import files
from unwritten_assets.common.score_tables import read_answers
from unwritten_assets.engine.handles import Asset
from unwritten_assets.engine.provenance import Provenance
from unwritten_assets.engine.stage import Graph, Outcome, Step
from unwritten_corpus.corpora.base import Kind
from unwritten_corpus.corpora.corrections.review_files import place_of
from unwritten_corpus.corpora.corrections.reviewed import verdicts
from unwritten_corpus.records import VIDEO_FPS, Item, Problem
from unwritten_corpus.storage.digests import digest_of
from unwritten_corpus.storage.files import numeric_order
from unwritten_corpus.tables.sheets import write_sheet

_DETAILS_PER_FILE, _PROBLEMS_SHOWN = 50, 200
_DIGEST_LENGTH = 12


@dataclass(frozen=True)
class Outline:
    """What a report says of the other assets: a description of each table and of each check."""

    corpus: str
    kind: Kind
    tables: Mapping[str, str]
    checks: Mapping[str, str]
    note: str = ""

    @property
    def noun(self) -> str:
        return "clip" if self.kind == "sign" else "utterance"

    @property
    def person(self) -> str:
        return "signer" if self.kind == "sign" else "speaker"


@dataclass(frozen=True)
class Entry:
    """An item as the report shows it. All but the last two fields are listed, sorted or searched.

    `errors` has a percentage for each kind of gold that the item has, and `heard` the words on its
    tiers that its texts lack. `detail` is loaded when the item is opened. `offending` gives the
    words that a problem is about.
    """

    item: Item
    split: str
    texts: Mapping[str, str]
    confidence: float | None
    errors: Mapping[str, float]
    heard: Sequence[str] = ()
    detail: Mapping[str, Any] = field(default_factory=dict)
    offending: Callable[[Problem], Mapping[str, list[str]]] | None = None


def outline(
    graph: Graph, kind: Kind, tables: Sequence[Asset], note: str = ""
) -> tuple[list[Asset], Outline]:
    """The assets whose problems and tables a report shows, and what it says of them."""
    checked = [stage for stage in graph.stages.values() if stage.recipe.checks]
    checks = {check.name: check.description for stage in checked for check in stage.recipe.checks}
    described = {table.name: graph.stages[table.name].description for table in tables}
    # Neither problems nor notes are part of any data version but that of the corpus itself.
    shown = [Asset("corpus"), *(Asset(stage.name) for stage in checked), *tables]
    return shown, Outline(graph.corpus, kind, described, checks, note)


def time_order(item: Item) -> tuple[list[int | str], str, float]:
    """By recording, then by time, whoever is speaking."""
    return numeric_order(item.media), item.media, item.start_s or 0


def write_report(
    step: Step, about: Outline, corpus: Corpus, entries: Iterable[Entry], n_words: int = 0
) -> Outcome:
    made = {name: p for name, folder in step.inputs.items() if (p := Provenance.read(folder))}
    problems = [*dict.fromkeys(Problem(**row) for p in made.values() for row in p.problems)]
    rows = ([problem.item_id, problem.check, problem.reason] for problem in problems)
    write_sheet(step.folder / "problems.csv", [["id", "check", "reason"], *rows])
    by_check: dict[str, list[Problem]] = {}
    for problem in problems:
        by_check.setdefault(problem.check, []).append(problem)

    index = _Index(corpus.source.root, problems)
    pairs = map(index.listed_and_detail, entries)
    parts = files.write_in_parts(step.folder, "details", pairs, _DETAILS_PER_FILE)
    items: list[dict[str, Any]] = [listed | place for listed, place in parts]
    edits = corpus.edits()
    files.write_corpus(
        step.folder,
        {
            "name": about.corpus,
            "kind": about.kind,
            "noun": about.noun,
            "person": about.person,
            "fps": VIDEO_FPS,
            "measures": sorted({name for item in items for name in item["errors"]}),
            "recordings": index.recordings,
            "edits": [edit.model_dump() for edit in edits],
            "verdicts": [*verdicts(edits, problems).items()],
            "items": items,
        },
    )
    tables = [
        {"name": name, "description": text, "rows": summary, "answers": read_answers(folder)}
        for name, text in about.tables.items()
        if (summary := made[name].summary) and (folder := step.inputs[name])
    ]
    files.write_page(
        step.folder,
        about=about,
        tables=tables,
        problems=by_check,
        problem_key=_problem_key,
        most_problems=_PROBLEMS_SHOWN,
        ids={item["id"] for item in items},
        has_doubts=any(item["confidence"] not in (None, 1) for item in items),
        n_items=len(items),
        n_words=n_words,
        n_problems=len(problems),
    )
    address = (step.published / files.PAGE).absolute().as_uri()
    return Outcome({"report": address, f"{about.noun}s": len(items), "problems": len(problems)})


class _Index:
    """Turns entries into what the page's scripts read, and gathers their recordings."""

    def __init__(self, root: Path, problems: Iterable[Problem]) -> None:
        self._root = root
        self._problems: dict[str, list[Problem]] = {}
        for problem in problems:
            self._problems.setdefault(problem.item_id, []).append(problem)
        self._numbers: dict[str, int] = {}
        self.recordings: list[dict[str, object]] = []

    def listed_and_detail(self, entry: Entry) -> tuple[dict[str, Any], dict[str, Any]]:
        item = entry.item
        place = place_of(item, self._root)
        if item.media not in self._numbers:
            self._numbers[item.media] = len(self.recordings)
            digest = item.digest or digest_of(item.id, item.media, place.size)
            self.recordings.append(
                {"name": item.media, "size": place.size, "digest": digest[:_DIGEST_LENGTH]}
            )
        problems = self._problems.get(item.id, [])
        listed = {
            "id": item.id,
            "recording": self._numbers[item.media],
            "start": item.start_s,
            "end": item.end_s,
            "speaker": place.speaker,
            "split": entry.split,
            "texts": {role: text for role, text in entry.texts.items() if text},
            "heard": "\n".join(entry.heard),
            "confidence": None if entry.confidence is None else round(entry.confidence, 2),
            "errors": {name: round(value, 1) for name, value in entry.errors.items()},
            "checks": [problem.check for problem in problems],
        }
        described = [
            {
                "key": _problem_key(problem),
                "check": problem.check,
                "reason": problem.reason,
                **(entry.offending(problem) if entry.offending else {}),
            }
            for problem in problems
        ]
        return listed, {**entry.detail, "problems": described}


def _problem_key(problem: Problem) -> str:
    """Names a problem in an address, whatever other problems come and go."""
    return digest_of(problem.check, problem.reason)[:8]
