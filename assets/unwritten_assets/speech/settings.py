"""The settings of a speech corpus."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, model_validator

from unwritten_assets.common.settings import (
    CorpusSettings,
    Count,
    Lowered,
    Name,
    ProjectPath,
    Section,
    distinct_names,
)
from unwritten_corpus.errors import suggestion
from unwritten_corpus.text import tidy
from unwritten_models.speech.systems import ALIGNERS, AUDIO_SEGMENTERS, SEGMENTERS, System

_Names = Annotated[
    tuple[Annotated[str, Lowered], ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]


class Task(Section):
    """`systems` has names, "all" or "best". The baselines are always added."""

    systems: _Names = ("best",)
    seeds: Annotated[int, Field(gt=0, le=100)] = 1
    seed: Annotated[NonNegativeInt, Field(lt=2**31)] = 0

    def chosen(self, registry: Sequence[System], input_name: str) -> list[System]:
        best = [s for s in registry if input_name in s.best_on and "best" in self.systems]
        return [s for s in registry if s.baseline or s in best or self.wants(s.name)]

    def wants(self, name: str) -> bool:
        return name in self.systems or "all" in self.systems

    def seeds_of(self, system: System) -> tuple[int, ...]:
        return tuple(range(self.seed, self.seed + self.seeds)) if system.seeded else (0,)

    def _check(self, names: Sequence[str], own: dict[str, Any]) -> Self:
        known = ["all", "best", *names]
        for name in self.systems:
            if name not in known:
                raise ValueError(f'there is no system "{name}". {suggestion(name, known)[:-1]}')
        reserved = [*known, "scores"]
        if taken := [name for name in own if name.lower().replace("_", "-") in reserved]:
            raise ValueError(f'"{taken[0]}" names one of ours. Give yours another name')
        return self


class AlignmentTask(Task):
    own: Annotated[dict[Name, ProjectPath], AfterValidator(distinct_names)] = Field(default={})

    @model_validator(mode="after")
    def _known(self) -> Self:
        return self._check([*(system.name for system in ALIGNERS), "forced"], self.own)


class OwnWords(Section):
    file: ProjectPath
    input: Literal["audio", "graphemes"] = "audio"


_OwnWords = Annotated[OwnWords, BeforeValidator(lambda v: {"file": v} if isinstance(v, str) else v)]


class WordTask(Task):
    own: Annotated[dict[Name, _OwnWords], AfterValidator(distinct_names)] = Field(default={})

    @model_validator(mode="after")
    def _known(self) -> Self:
        return self._check([system.name for system in SEGMENTERS + AUDIO_SEGMENTERS], self.own)


def _side(channel: Any) -> Any:
    return {"left": 1, "right": 2}.get(channel, channel) if isinstance(channel, str) else channel


class SpeechSettings(CorpusSettings):
    paper_data: ProjectPath | None = None
    channel: Annotated[Count | None, BeforeValidator(_side), Lowered] = None
    alphabet: tuple[Annotated[str, AfterValidator(tidy), Field(pattern=r"^\S+$")], ...] = ()
    alignment: AlignmentTask = AlignmentTask()
    words: WordTask = WordTask()
