"""Aligners and segmenters from a user's own package."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from unwritten_corpus.errors import InputError
from unwritten_corpus.outside import OutsideCode
from unwritten_models.speech.protocols import (
    ALIGNMENT,
    ATTENTION,
    ENCODED,
    SPEECH,
    TRANSLATION,
    Aligner,
    AudioSegmenter,
    Segmenter,
    System,
)

_Function = TypeVar("_Function", bound=Callable[..., Any])
_System = TypeVar("_System", bound=System[Any, Any])

_DECLARATION = "__unwritten_system__"

_MAY_READ: dict[type, tuple[str, ...]] = {
    Aligner: (TRANSLATION, SPEECH, ENCODED),
    Segmenter: (TRANSLATION, ATTENTION),
    AudioSegmenter: (TRANSLATION, SPEECH, ALIGNMENT, ENCODED),
}


@dataclass(frozen=True)
class _Declaration:
    description: str = ""
    reads: Sequence[str] | None = None
    seeded: bool = True


def system(
    *,
    description: str = "",
    reads: Sequence[Literal["translation", "speech", "attention", "alignment", "encoded"]]
    | None = None,
    seeded: bool = True,
) -> Callable[[_Function], _Function]:
    """Say more of your aligner or segmenter than a plain function does. It is called as before.

        @system(reads=["speech"], seeded=False)
        def at_pauses(corpus, seed): ...

    `description` is by default its docstring. With no `reads`, it gets the translation and, if it
    takes audio, the speech. One that is not `seeded` runs once, whatever the number of seeds.
    """

    def declare(function: _Function) -> _Function:
        setattr(function, _DECLARATION, _Declaration(description, reads, seeded))
        return function

    return declare


def outside_aligner(code: OutsideCode, name: str) -> Aligner:
    return _described(Aligner, code, name)


def outside_segmenter(code: OutsideCode, name: str) -> Segmenter | AudioSegmenter:
    """It cuts audio if its corpus is annotated as `Spoken`, or it reads what only audio has."""
    function = code.load()
    corpus_parameter = next(iter(_signature(code, function).parameters.values()))
    reads = _declaration(function).reads or ()
    if "Spoken" in str(corpus_parameter.annotation) or {SPEECH, ALIGNMENT, ENCODED} & {*reads}:
        return _described(AudioSegmenter, code, name)
    return _described(Segmenter, code, name)


def _described(kind: type[_System], code: OutsideCode, name: str) -> _System:
    function = code.load()
    _signature(code, function)
    declared = _declaration(function)
    allowed = _MAY_READ[kind]
    reads = declared.reads
    if reads is None:
        reads = [read for read in allowed if read in (TRANSLATION, SPEECH)]
    if refused := [read for read in reads if read not in allowed]:
        raise InputError(f'{code} cannot read "{refused[0]}". It may read {", ".join(allowed)}')
    if kind is Aligner:
        reads = [TRANSLATION, *reads]
    summary = (inspect.getdoc(function) or "").partition("\n\n")[0]
    return kind(
        name,
        str(code),
        f"{declared.description or summary} From `{code}`.".strip(),
        reads=tuple(read for read in allowed if read in reads),
        seeded=declared.seeded,
        version=code.digest,
        code=code,
    )


def _declaration(function: object) -> _Declaration:
    return getattr(function, _DECLARATION, _Declaration())


def _signature(code: OutsideCode, function: Any) -> inspect.Signature:
    try:
        signature = inspect.signature(function)
        signature.bind("corpus", "seed")
    except (TypeError, ValueError):
        raise InputError(f"{code} must be a function of a corpus and a seed") from None
    return signature
