"""Writing the report: one page, an index of its items, and their details in small files.

Data is loaded as scripts, because a browser lets a page on disk fetch nothing else.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import resources
from itertools import islice
from pathlib import Path
from typing import Any

from unwritten_assets.engine.handles import Asset
from unwritten_assets.engine.provenance import Provenance
from unwritten_assets.engine.stage import Graph, Outcome, Step
from unwritten_corpus.records import Problem
from unwritten_corpus.storage.digests import digest_of
from unwritten_corpus.tables.sheets import write_sheet

PAGE = "index.html"

_DETAILS_PER_FILE, _PROBLEMS_SHOWN = 50, 200
_DOUBTS_SHOWN = 20


@dataclass(frozen=True)
class Outline:
    """What a report says of the other assets: a description of each table and of each check."""

    corpus: str
    noun: str
    tables: Mapping[str, str]
    checks: Mapping[str, str]
    note: str = ""


@dataclass(frozen=True)
class Entry:
    """`facts` and `texts` are listed and searched. `detail` is loaded when the item is opened."""

    id: str
    facts: list[str]
    texts: dict[str, str]
    detail: dict[str, Any]


@dataclass(frozen=True)
class Unsure:
    """How far an item's results can be trusted, and what to check."""

    id: str
    confidence: float
    reason: str


def outline(
    graph: Graph, noun: str, tables: Sequence[Asset], note: str = ""
) -> tuple[list[Asset], Outline]:
    """The assets whose problems and tables a report shows, and what it says of them."""
    checked = [stage for stage in graph.stages.values() if stage.recipe.checks]
    checks = {check.name: check.description for stage in checked for check in stage.recipe.checks}
    described = {table.name: graph.stages[table.name].description for table in tables}
    # Problems are no part of a data version, so the report also follows the corpus itself.
    shown = [Asset("corpus"), *(Asset(stage.name) for stage in checked), *tables]
    return shown, Outline(graph.corpus, noun, described, checks, note)


def media_name(item_id: str, suffix: str) -> str:
    """A name that needs no escaping in an address."""
    return f"media/{digest_of(item_id)}{suffix}"


def write_report(
    step: Step, about: Outline, entries: Iterable[Entry], doubts: Sequence[Unsure] = ()
) -> Outcome:
    """`doubts` come least sure first."""
    made = {name: p for name, folder in step.inputs.items() if (p := Provenance.read(folder))}
    problems = [*dict.fromkeys(Problem(**row) for p in made.values() for row in p.problems)]
    rows = ([problem.item_id, problem.check, problem.reason] for problem in problems)
    write_sheet(step.folder / "problems.csv", [["id", "check", "reason"], *rows])
    by_check: dict[str, list[Problem]] = {}
    for problem in problems:
        by_check.setdefault(problem.check, []).append(problem)
    ids = _write_items(step.folder, _with_doubts(entries, doubts), problems)
    tables = {name: made[name].summary for name in about.tables if made[name].summary}
    _write_page(
        step.folder,
        about=about,
        tables=tables,
        problems=by_check,
        ids=ids,
        doubts=doubts[:_DOUBTS_SHOWN],
    )
    address = (step.published / PAGE).absolute().as_uri()
    return Outcome({"report": address, about.noun: len(ids), "problems": len(problems)})


def _with_doubts(entries: Iterable[Entry], doubts: Sequence[Unsure]) -> Iterator[Entry]:
    notes = {own.id: f"Confidence {own.confidence:.2f}: {own.reason}." for own in doubts}
    for entry in entries:
        note = notes.get(entry.id)
        yield replace(entry, detail=entry.detail | {"review": note}) if note else entry


def _write_items(folder: Path, entries: Iterable[Entry], problems: list[Problem]) -> set[str]:
    reasons: dict[str, list[str]] = {}
    for problem in problems:
        reasons.setdefault(problem.item_id, []).append(problem.reason)
    (folder / "details").mkdir()
    index: list[dict[str, Any]] = []
    waiting = iter(entries)
    while group := [*islice(waiting, _DETAILS_PER_FILE)]:
        number = len(index) // _DETAILS_PER_FILE
        details = [[e.id, e.detail | {"problems": reasons.get(e.id, [])}] for e in group]
        _write_script(folder / "details" / f"{number}.js", "addDetails", details)
        index += [{"id": e.id, "facts": e.facts, "texts": e.texts, "file": number} for e in group]
    _write_script(folder / "items.js", "addItems", index)
    return {row["id"] for row in index}


def _write_script(path: Path, function: str, value: object) -> None:
    data = json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
    path.write_text(f"{function}({data});\n", encoding="ascii")


def _write_page(folder: Path, **values: Any) -> None:
    import jinja2

    sources = resources.files(__package__)
    for name in ("report.css", "report.js"):
        (folder / name).write_bytes((sources / name).read_bytes())
    template = jinja2.Template((sources / PAGE).read_text("utf-8"), autoescape=True)
    (folder / PAGE).write_text(template.render(values, most=_PROBLEMS_SHOWN), encoding="utf-8")
