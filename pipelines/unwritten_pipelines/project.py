"""A project: its output folder, and the stages of all its corpora."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from unwritten_assets.common.corpus import last_contents
from unwritten_assets.common.settings import CorpusSettings
from unwritten_assets.engine.stage import Graph, Stage
from unwritten_assets.engine.store import Store, open_store
from unwritten_assets.sign.graph import sign_graphs
from unwritten_assets.speech.comparison import COMPARISON, comparison_graph
from unwritten_assets.speech.graph import speech_graph
from unwritten_assets.speech.settings import SpeechSettings
from unwritten_corpus.corpora.base import Contents
from unwritten_corpus.errors import InputError, suggestion
from unwritten_pipelines.project_file import (
    CorpusEntry,
    find_project_file,
    read_common_settings,
    read_corpus_settings,
    read_top_level,
)


@dataclass(frozen=True)
class Project:
    """`stages` is by key, each after those that it needs.

    `troubles` says, for each corpus that cannot be read as it is now, why not.
    """

    file: Path
    store: Store
    timezone: str
    corpora: dict[str, CorpusSettings]
    stages: dict[str, Stage]
    troubles: dict[str, InputError]
    max_jobs: int | None = None
    device: tuple[str, ...] = ()

    @property
    def jobs(self) -> list[str]:
        """The corpora, and the comparison of them if there is one."""
        return list(dict.fromkeys(stage.corpus for stage in self.stages.values()))

    def select(self, patterns: Iterable[str] = ()) -> list[Stage]:
        """The stages that `CORPUS` or `CORPUS/ASSET` name, with what they need. Or all."""
        wanted = self.named(patterns)
        for key in reversed(self.stages):
            if key in wanted:
                wanted.update(self.stages[key].input_keys.values())
        return [stage for key, stage in self.stages.items() if key in wanted]

    def named(self, patterns: Iterable[str] = ()) -> set[str]:
        """The keys of the stages that `CORPUS` or `CORPUS/ASSET` name, and no more. Or all."""
        wanted: set[str] = set()
        for pattern in patterns:
            corpus, _, name = pattern.partition("/")
            found = {
                key
                for key, stage in self.stages.items()
                if stage.corpus == corpus and name.replace("-", "_") in ("", stage.name)
            }
            if not found and corpus in self.troubles:
                raise self.troubles[corpus]
            if not found:
                raise InputError(
                    f'{self.file}: has no asset "{pattern}". {suggestion(pattern, self.stages)}'
                )
            wanted |= found
        return wanted or {*self.stages}


def load_project(path: Path) -> Project:
    """`path` is a project file, or the folder that holds `unwritten.toml`."""
    file = find_project_file(path)
    top = read_top_level(file)

    def recall(name: str) -> Contents | None:
        common = {n: read_common_settings(table, file, n) for n, table in top.corpora.items()}
        return last_contents(open_store(top.output, file, common).folder(f"{name}/corpus"))

    entries = {n: read_corpus_settings(table, file, n, recall) for n, table in top.corpora.items()}
    corpora = {name: entry.settings for name, entry in entries.items()}
    for name, settings in corpora.items():
        _keep_apart(file, top.output, name, settings.path)
    try:
        graphs = _graphs(entries, file)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    troubles = {name: entry.trouble for name, entry in entries.items() if entry.trouble}
    stages = {
        stage.key: _stopped(stage, troubles[graph.corpus]) if graph.corpus in troubles else stage
        for graph in graphs
        for stage in graph.stages.values()
    }
    store = open_store(top.output, file, corpora)
    return Project(
        file, store, top.timezone, corpora, _in_order(file, stages), troubles, top.jobs, top.device
    )


def _graphs(entries: dict[str, CorpusEntry], file: Path) -> list[Graph]:
    speech = [
        speech_graph(name, entry.settings, entry.contents)
        for name, entry in entries.items()
        if isinstance(entry.settings, SpeechSettings)
    ]
    graphs = [*sign_graphs({name: e.settings for name, e in entries.items()}, file), *speech]
    if len(speech) > 1:
        if COMPARISON in map(str.lower, entries):
            raise InputError(f'"{COMPARISON}" is the table that compares corpora. Rename that one.')
        graphs.append(comparison_graph(speech))
    return graphs


def _stopped(stage: Stage, trouble: InputError) -> Stage:
    """Stale for this reason, and failing with it before it touches its result."""

    def refuse() -> list[Path]:
        raise trouble

    return replace(stage, watches=refuse)


def _keep_apart(file: Path, output: Path, name: str, corpus: Path) -> None:
    if output.is_relative_to(corpus):
        raise InputError(
            f"{file}: the output folder {output} is inside the corpus {name}, and nothing is ever "
            "written into a corpus. Set output to a folder outside it."
        )
    if corpus.is_relative_to(output / name):
        raise InputError(
            f"{file}: the corpus {name} lies where its results would go. Set another output."
        )


def _in_order(file: Path, stages: dict[str, Stage]) -> dict[str, Stage]:
    """Corpus by corpus, but for what one needs of another, which comes just before its use."""
    ordered: dict[str, Stage] = {}

    def visit(stage: Stage, waiting: tuple[Stage, ...]) -> None:
        if stage in waiting:
            corpora = ", ".join(sorted({s.corpus for s in waiting[waiting.index(stage) :]}))
            raise InputError(f"{file}: these corpora need each other's weights: {corpora}.")
        for key in stage.input_keys.values():
            if key not in stages:
                raise InputError(
                    f"{file}: {stage.corpus} uses {key}, which no corpus makes. "
                    "Give that corpus a finetune table."
                )
            if key not in ordered:
                visit(stages[key], (*waiting, stage))
        ordered[stage.key] = stage

    for stage in stages.values():
        visit(stage, ())
    return ordered
