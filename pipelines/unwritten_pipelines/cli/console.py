"""What the commands print. Users' text is never read as markup."""

from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from unwritten_assets.common.score_tables import read_answers
from unwritten_assets.common.settings import CorpusSettings
from unwritten_assets.engine.provenance import Provenance
from unwritten_assets.engine.stage import Stage
from unwritten_assets.engine.store import Store
from unwritten_assets.speech.settings import SpeechSettings
from unwritten_corpus.corpora.account import INPUTS_USED
from unwritten_corpus.metrics.summary import Answer
from unwritten_corpus.records import Problem
from unwritten_corpus.text import tidy

_NAMES_SHOWN, _REASONS_SHOWN = 6, 20
_SENTENCE_WIDTH, _BAR_WIDTH = 100, 20


def print_table(title: str, rows: Sequence[Sequence[str]]) -> None:
    print(title)
    table = Table(*rows[0], box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for row in rows[1:]:
        table.add_row(*map(Text, row))
    console = Console()
    Console(width=None if console.is_terminal else 200).print(table)


def print_answer(answer: Answer) -> None:
    print()
    print(fill(printable(f"{answer.task}. {answer.sentence}"), _SENTENCE_WIDTH))
    for chart in answer.charts:
        print(f"  {chart.title}")
        for bar in chart.bars:
            drawn = "#" * round(_BAR_WIDTH * min(bar.value, 100) / 100)
            print(f"    {bar.value:5.1f} {drawn:{_BAR_WIDTH}} {printable(bar.label)}")


def print_results(store: Store, stages: Sequence[Stage]) -> None:
    """The failed checks of these stages, then their score tables and what to review."""
    made = [(stage, p) for stage in stages if (p := store.provenance(stage.key))]
    for _, provenance in made:
        _print_problems(provenance)
    tables = [(s, p) for s, p in made if p.summary and s.recipe.group == "scores"]
    keys = {stage.key for stage, _ in tables}
    for stage, provenance in tables:
        # One experiment's table is part of its corpus's.
        if not any(stage.key.startswith(f"{key}_") for key in keys):
            print()
            print(f"{stage.key}, in {store.folder(stage.key)}")
            for answer in read_answers(store.folder(stage.key)):
                print_answer(answer)
            print_table("", provenance.summary)
    if tables:
        print("\n* marks the default system. Brackets give a 95% interval.")
    for stage, provenance in made:
        if stage.name == "review" and provenance.summary:
            print()
            rows = [[printable(cell) for cell in row] for row in provenance.summary]
            print_table(f"{stage.key}, in {store.folder(stage.key)}", rows)


def unasked_benchmarks(corpora: Mapping[str, CorpusSettings]) -> set[str]:
    """The scores of guessing again the words that a linguist has marked. The report has them."""
    return {
        f"{name}/{table}"
        for name, settings in corpora.items()
        if isinstance(settings, SpeechSettings)
        and settings.tiers.words
        and not settings.words.is_asked_for
        for table in ("word_scores", "unit_scores")
    }


def print_account(title: str, problems: Sequence[Problem], file: TextIO | None = None) -> None:
    """What a corpus holds that is not used. Inputs with one reason share a line."""
    by_reason: dict[str, list[str]] = {}
    for problem in problems:
        by_reason.setdefault(problem.reason, []).append(problem.item_id)
    print(title, file=file)
    for reason, names in [*by_reason.items()][:_REASONS_SHOWN]:
        print(f"    {printable(_some(names))}: {printable(reason)}", file=file)
    if n_more := sum(map(len, [*by_reason.values()][_REASONS_SHOWN:])):
        print(f"    and {n_more:,} more, which the report's problems.csv lists", file=file)


def printable(text: str) -> str:
    """On one line, and with no escape code that a terminal would obey."""
    return tidy(text).translate(dict.fromkeys([*range(0x20), *range(0x7F, 0xA0)], "\ufffd"))


def _print_problems(made: Provenance) -> None:
    by_check: dict[str, list[Problem]] = {}
    for row in made.problems:
        by_check.setdefault(row["check"], []).append(Problem(**row))
    for check, problems in by_check.items():
        if check == INPUTS_USED:
            print_account(f"{made.asset} fails {check}:", problems)
            continue
        names = [*dict.fromkeys(problem.item_id for problem in problems)]
        print(f"{made.asset} fails {check} for {printable(_some(names))}")
        print(f"    {printable(names[0])}: {printable(problems[0].reason)}")


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
