"""Which files or items differ between two results of a stage that reads the corpus."""

from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.parquet as pq

from unwritten_assets.engine.stage import Stage
from unwritten_assets.engine.store import Store

Items = dict[str, list[tuple[object, ...]]]
"""The rows of a table, by the name in their first column."""

_NAMING_COLUMNS = ("path", "id", "clip_id", "utterance_id")


@dataclass(frozen=True)
class Changes:
    added: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)


def stored_items(store: Store, stage: Stage) -> Items:
    """Empty if the stage reads no corpus, or has no readable table of files or items."""
    if not stage.watches:
        return {}
    try:
        with pq.ParquetFile(store.folder(stage.key) / "table.parquet") as file:
            schema = file.schema_arrow
            if schema.names[0] not in _NAMING_COLUMNS:
                return {}
            # Lists are features, which may not fit in memory.
            table = file.read([f.name for f in schema if not pa.types.is_nested(f.type)])
    except (OSError, pa.ArrowException):
        return {}
    items: Items = {}
    for row in zip(*table.to_pydict().values(), strict=True):
        items.setdefault(row[0], []).append(row)
    return items


def changes_between(before: Items, after: Items) -> Changes:
    return Changes(
        added=[name for name in after if name not in before],
        changed=[name for name in after if name in before and before[name] != after[name]],
        removed=[name for name in before if name not in after],
    )
