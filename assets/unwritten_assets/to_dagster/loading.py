"""Handing our results to a lab's own assets, as DataFrames or as folders."""

from collections.abc import Mapping
from pathlib import Path

import dagster as dg

from unwritten_assets.engine.plan import require_current
from unwritten_assets.engine.stage import Stage
from unwritten_assets.engine.store import Store
from unwritten_assets.to_dagster.names import stage_key
from unwritten_corpus.storage.digests import digest_of


def loader_key(store: Store) -> str:
    """Each project has its own, so that the definitions of several merge."""
    return f"unwritten_{digest_of(str(store.root))[:8]}_{digest_of(store.history.name)[:4]}"


class ResultLoader(dg.IOManager):
    """An input that is annotated as a Path gets the result's folder, and any other its table.

    The input's metadata may name another table than the main one, under `table`, and may set
    `allow_stale`.
    """

    def __init__(self, store: Store, stages: Mapping[str, Stage]) -> None:
        self._store = store
        self._stages = stages

    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        """A stage has stored its result already."""

    def load_input(self, context: dg.InputContext) -> object:
        from unwritten_assets.engine.frames import read_frame

        key = stage_key(context.asset_key)
        wishes = context.definition_metadata or {}
        if not wishes.get("allow_stale"):
            require_current(self._store, self._stages, key)
        if context.dagster_type.typing_type is Path:
            self._store.require_whole(key)
            return self._store.folder(key)
        return read_frame(self._store, key, wishes.get("table"))
