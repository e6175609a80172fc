"""How an executor tells an asset where to compute. Under Dagster's own, it does so in place."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from unwritten_assets.engine.provenance import Provenance
from unwritten_assets.engine.stage import Stage
from unwritten_assets.engine.store import Store

Update = Callable[[Stage, bool], tuple[Provenance, bool]]
"""As `Store.update(stage, force=...)`."""

_placed: ContextVar[Update | None] = ContextVar("placed", default=None)


@contextmanager
def placed(update: Update) -> Iterator[None]:
    """The asset that this thread runs is to be computed by `update`."""
    token = _placed.set(update)
    try:
        yield
    finally:
        _placed.reset(token)


def placement() -> Update | None:
    return _placed.get()


def update_as_placed(
    store: Store, stage: Stage, force: bool, device: Sequence[str]
) -> tuple[Provenance, bool]:
    """`device` is the project's setting, for when no executor has chosen one."""
    if update := placement():
        return update(stage, force)
    return store.update(stage, force=force, device=device)
