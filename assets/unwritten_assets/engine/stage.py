"""How an asset is declared: a function, what it needs, its settings and its checks."""

import dataclasses
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from unwritten_corpus.errors import InputError
from unwritten_corpus.records import Problem
from unwritten_corpus.storage.digests import digest_of
from unwritten_corpus.storage.memo import Memo
from unwritten_corpus.storage.parquet import Record, read_records, write_records

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Watcher = Callable[[], Sequence[Path | str]]
"""Lists the files that a stage reads and, as text, the names of those that it only reports."""


@dataclass(frozen=True)
class Check:
    """Fails when a stage reports a Problem of this name. A blocking one stops what follows."""

    name: str
    description: str
    blocking: bool = False


@dataclass(frozen=True)
class Outcome:
    """What a stage has to say of its result. `summary` is a small table, its header first."""

    facts: Mapping[str, str | int | float] = field(default_factory=dict)
    problems: Sequence[Problem] = ()
    picture: "Figure | None" = None
    summary: Sequence[Sequence[str]] = ()


@dataclass(frozen=True)
class Step:
    """What a stage is given. It writes into `folder`, which is published once it has returned.

    `inputs` has the stages that it declared and no others, so lineage shows all that it reads.
    `published` is where its result will be, and where its last one still is. `cache` lasts between
    runs and may be emptied. `kept` lasts until the user clears it.
    """

    name: str
    folder: Path
    published: Path
    inputs: Mapping[str, Path]
    versions: Mapping[str, str]
    cache: Path
    kept: Path

    def read(self, stage: str, kind: type[Record], table: str = "table") -> list[Record]:
        return read_records(self.inputs[stage] / f"{table}.parquet", kind)

    def write(self, kind: type[Record], records: Iterable[Record], table: str = "table") -> None:
        """A second table's name starts with `_`, so that pandas can open the folder."""
        write_records(self.folder / f"{table}.parquet", kind, records)

    @cached_property
    def memo(self) -> Memo:
        return Memo(self.cache / f"{self.name}.memo")


@dataclass(frozen=True)
class Recipe:
    """A stage's code. Raise `version` when a change to it changes what it writes.

    `absolute_paths` says that its files name the output folder or the files that it watches, so
    that a move makes them stale. An `editable` one writes files for users to go on working in.
    """

    compute: Callable[..., Outcome]
    group: str
    version: int
    checks: tuple[Check, ...]
    uses_device: bool
    absolute_paths: bool
    editable: bool


def recipe(
    group: str,
    *,
    version: int,
    checks: Iterable[Check] = (),
    uses_device: bool = False,
    absolute_paths: bool = False,
    editable: bool = False,
) -> Callable[[Callable[..., Outcome]], Recipe]:
    """Declare `function(step, **settings)`. Its docstring describes the asset to users."""
    return lambda compute: Recipe(
        compute, group, version, tuple(checks), uses_device, absolute_paths, editable
    )


@dataclass(frozen=True)
class Stage:
    """A recipe bound to a corpus.

    `needs` names stages of that corpus, or others' as `CORPUS/ASSET`. `watches` lists the files
    outside the output folder that it reads.
    """

    corpus: str
    name: str
    recipe: Recipe
    description: str
    needs: tuple[str, ...]
    settings: Mapping[str, Any]
    watches: Watcher | None

    @property
    def key(self) -> str:
        return f"{self.corpus}/{self.name}"

    @property
    def input_keys(self) -> dict[str, str]:
        return {need: need if "/" in need else f"{self.corpus}/{need}" for need in self.needs}

    @cached_property
    def code_version(self) -> str:
        """It includes the settings, so a new learning rate retrains and does not re-extract."""
        return f"{self.recipe.version}-{digest_of(plain(self.settings), self.needs)[:10]}"

    @cached_property
    def place(self) -> Path | None:
        """The first path in its settings. The files that it watches are named from there."""
        return next(paths_in(self.settings), None)


class Graph:
    """The stages of one corpus, each after those that it needs."""

    def __init__(self, corpus: str) -> None:
        self.corpus = corpus
        self.stages: dict[str, Stage] = {}

    def add(
        self,
        recipe: Recipe,
        needs: Iterable[str] = (),
        *,
        name: str = "",
        description: str = "",
        watches: Watcher | None = None,
        **settings: Any,
    ) -> str:
        """Add a stage, named after its function unless `name` is given, and return its name.

        Adding the same stage again changes nothing.
        """
        name = (name or recipe.compute.__name__).replace("-", "_")
        description = description or inspect.getdoc(recipe.compute) or ""
        needs = tuple(dict.fromkeys(needs))
        stage = Stage(self.corpus, name, recipe, description, needs, settings, watches)
        # Some disks ignore letter case.
        other = next((s for s in self.stages.values() if s.name.lower() == name.lower()), stage)
        if (other.name, other.recipe, other.code_version) != (name, recipe, stage.code_version):
            raise InputError(
                f"two assets would be named {stage.key}. Give your own results or your "
                "experiment another name."
            )
        self.stages[name] = stage
        return name

    def present(self, *names: str) -> list[str]:
        """Those of `names` that this corpus has."""
        return [name for name in names if name in self.stages]


def plain(value: Any) -> Any:
    """Settings as JSON values. A path counts by its content, not its place, so it is left out."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {
            f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value) if f.compare
        }
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return "(path)" if isinstance(value, Path) else value


def paths_in(value: Any) -> Iterator[Path]:
    """Those among settings, however deeply they are nested."""
    if isinstance(value, Path):
        yield value
    elif isinstance(value, Mapping):
        for item in value.values():
            yield from paths_in(item)
    elif isinstance(value, BaseModel) or dataclasses.is_dataclass(value):
        yield from paths_in(vars(value))
