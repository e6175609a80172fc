"""A project: its output folder, and the stages of all its corpora."""

import graphlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from unwritten_assets.settings import CorpusSettings
from unwritten_assets.sign.graph import sign_graphs
from unwritten_assets.sign.settings import SignSettings
from unwritten_assets.speech.comparison import COMPARISON, comparison_graph
from unwritten_assets.speech.graph import speech_graph
from unwritten_assets.speech.settings import SpeechSettings
from unwritten_assets.stage import Stage
from unwritten_assets.store import Store, open_store
from unwritten_corpus.errors import InputError, suggestion
from unwritten_pipelines.project_file import find_project_file, read_project_file


@dataclass(frozen=True)
class Project:
    """`stages` is by key, each after those that it needs."""

    file: Path
    store: Store
    timezone: str
    corpora: dict[str, CorpusSettings]
    stages: dict[str, Stage]

    @property
    def jobs(self) -> list[str]:
        """The corpora, and the comparison of them if there is one."""
        return list(dict.fromkeys(stage.corpus for stage in self.stages.values()))

    def select(self, patterns: Iterable[str] = ()) -> list[Stage]:
        """The stages that `CORPUS` or `CORPUS/ASSET` name, with what they need. Or all."""
        wanted: set[str] = set()
        for pattern in patterns:
            corpus, _, name = pattern.partition("/")
            found = {
                key
                for key, stage in self.stages.items()
                if stage.corpus == corpus and name.replace("-", "_") in ("", stage.name)
            }
            if not found:
                raise InputError(
                    f'{self.file}: has no asset "{pattern}". {suggestion(pattern, self.stages)}'
                )
            wanted |= found
        for key in reversed(self.stages):
            if key in wanted:
                wanted.update(self.stages[key].input_keys.values())
        return [stage for key, stage in self.stages.items() if key in wanted or not wanted]


def load_project(path: Path) -> Project:
    """`path` is a project file, or the folder that holds `unwritten.toml`."""
    file = find_project_file(path)
    top, corpora = read_project_file(file)
    sign, speech = {}, []
    for name, (settings, contents) in corpora.items():
        _keep_apart(file, top.output, name, settings.path)
        if isinstance(settings, SignSettings):
            sign[name] = settings
        elif isinstance(settings, SpeechSettings):
            speech.append(speech_graph(name, settings, contents))
    graphs = [*sign_graphs(sign, file, top.output), *speech]
    if len(speech) > 1:
        if COMPARISON in map(str.lower, corpora):
            raise InputError(
                f'{file}: "{COMPARISON}" is the table that compares corpora. Rename that corpus.'
            )
        graphs.append(comparison_graph(speech))
    stages = {stage.key: stage for graph in graphs for stage in graph.stages.values()}
    settings_by_name = {name: settings for name, (settings, _) in corpora.items()}
    store = open_store(top.output, file, settings_by_name)
    return Project(file, store, top.timezone, settings_by_name, _in_order(file, stages))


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
    """Corpus by corpus, each after any whose fine-tuned weights it uses."""
    uses: dict[str, list[str]] = {stage.corpus: [] for stage in stages.values()}
    for stage in stages.values():
        for need in (need for need in stage.needs if "/" in need):
            if need not in stages:
                raise InputError(
                    f"{file}: {stage.corpus} uses {need}, which no corpus makes. "
                    "Give that corpus a finetune table."
                )
            uses[stage.corpus].append(stages[need].corpus)
    try:
        order = list(graphlib.TopologicalSorter(uses).static_order())
    except graphlib.CycleError as error:
        raise InputError(
            f"{file}: these corpora need each other's weights: {error.args[1]}."
        ) from None
    return dict(sorted(stages.items(), key=lambda item: order.index(item[1].corpus)))
