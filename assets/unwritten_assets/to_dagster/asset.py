"""A stage as a Dagster asset with checks, and what the UI shows of it."""

import base64
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dagster as dg
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from unwritten_assets.engine.provenance import PICTURE, Provenance
from unwritten_assets.engine.stage import Check, Stage
from unwritten_assets.engine.store import Store
from unwritten_assets.to_dagster.markdown import escape_markdown, markdown_table
from unwritten_assets.to_dagster.placement import placement, update_as_placed
from unwritten_corpus.errors import InputError
from unwritten_corpus.progress import log

DEVICE_POOL = "device"
FORCE = "force"
"""The key in a step's run config."""

_FORCE_FIELD = dg.Field(
    bool,
    default_value=False,
    description="Compute it again, past caches, checkpoints and kept models.",
)

_PREVIEW_ROWS, _PROBLEM_ROWS, _CELL_CHARS = 10, 500, 120


def asset_key(key: str) -> dg.AssetKey:
    return dg.AssetKey(key.split("/"))


def dagster_name(text: str) -> str:
    return re.sub(r"\W", "_", text)


def step_name(stage: Stage) -> str:
    return dagster_name(f"{stage.corpus}__{stage.name}")


def build_asset(
    stage: Stage, store: Store, step_tags: Mapping[str, str], device: Sequence[str] = ()
) -> dg.AssetsDefinition:
    """`step_tags` go on the asset's step in every run, whatever starts it."""
    key, checks = asset_key(stage.key), stage.recipe.checks

    @dg.multi_asset(
        name=step_name(stage),
        specs=[
            dg.AssetSpec(
                key,
                description=stage.description,
                group_name=dagster_name(f"{stage.corpus}_{stage.recipe.group}"),
                code_version=stage.code_version,
                deps=[asset_key(need) for need in stage.input_keys.values()],
            )
        ],
        check_specs=[
            dg.AssetCheckSpec(c.name, asset=key, description=c.description, blocking=c.blocking)
            for c in checks
        ],
        op_tags=step_tags,
        pool=DEVICE_POOL if stage.recipe.uses_device else None,
        config_schema={FORCE: _FORCE_FIELD},
    )
    def asset(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[Any]]:
        with _logging_to(context):
            try:
                force = context.op_execution_context.op_config[FORCE]
                made, computed = update_as_placed(store, stage, force, device)
            except InputError as error:
                raise dg.Failure(str(error), allow_retries=False) from None
            except OSError as error:
                place = error.filename or store.folder(stage.key)
                cause = f"{place}: {error.strerror or error}. Earlier results are kept."
                raise dg.Failure(cause, allow_retries=False) from error
            log.info("%s %s", "Made" if computed else "Unchanged:", stage.key)
        yield dg.MaterializeResult(
            asset_key=key,
            data_version=dg.DataVersion(made.data_version),
            metadata={"computed": computed, **_metadata(made, store.folder(stage.key))},
            check_results=[_check_result(check, made) for check in checks],
        )

    return asset


@contextmanager
def _logging_to(context: dg.AssetExecutionContext) -> Iterator[None]:
    """Show the library's progress in the run's log."""

    class Forward(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            context.log.log(record.levelno, record.getMessage())

    handler, own_placement = Forward(), placement()
    # Other steps may be logging in other threads. Those that a recipe starts have no placement.
    handler.addFilter(lambda record: placement() in (own_placement, None))
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


def _metadata(made: Provenance, folder: Path) -> dict[str, Any]:
    metadata: dict[str, Any] = {}
    if made.summary:
        metadata["summary"] = dg.MetadataValue.md(markdown_table(made.summary))
    if PICTURE in made.files:
        png = base64.b64encode((folder / PICTURE).read_bytes()).decode()
        metadata["picture"] = dg.MetadataValue.md(f"![picture](data:image/png;base64,{png})")
    metadata |= made.facts
    tables = [n for n in made.files if n.endswith((".parquet", "scores.csv")) and n[0] != "_"]
    if tables:
        n_rows, head = _head(folder / tables[0])
        columns = [dg.TableColumn(field.name, str(field.type)) for field in head.schema]
        metadata["dagster/row_count"] = metadata.pop("rows", n_rows)
        metadata["dagster/column_schema"] = dg.TableSchema(columns)
        metadata["preview"] = _table(head.column_names, head.to_pylist())
    provenance = {name: getattr(made, name) for name in ("settings", "inputs", "software")}
    return metadata | {
        "folder": dg.MetadataValue.path(folder),
        "provenance": dg.MetadataValue.json({"made_at": made.made_at, **provenance}),
    }


def _head(path: Path) -> tuple[int, pa.Table]:
    if path.suffix == ".csv":
        table = pyarrow.csv.read_csv(path)
        return len(table), table.slice(0, _PREVIEW_ROWS)
    with pq.ParquetFile(path) as file:
        first = next(file.iter_batches(_PREVIEW_ROWS), None)
        return file.metadata.num_rows, first or file.schema_arrow.empty_table()


def _check_result(check: Check, made: Provenance) -> dg.AssetCheckResult:
    found = [problem for problem in made.problems if problem["check"] == check.name]
    ids = list(dict.fromkeys(problem["item_id"] for problem in found))
    rows = [{"id": problem["item_id"], "reason": problem["reason"]} for problem in found]
    details = {
        "ids": ", ".join(ids[:_PROBLEM_ROWS]),
        "problems": _table(["id", "reason"], rows[:_PROBLEM_ROWS], cell_chars=1000),
    }
    first = escape_markdown(f"{ids[0]}: {found[0]['reason']}") if found else None
    return dg.AssetCheckResult(
        check_name=check.name,
        passed=not found,
        severity=dg.AssetCheckSeverity.ERROR if check.blocking else dg.AssetCheckSeverity.WARN,
        description=first,
        metadata={"count": len(found), **(details if found else {})},
    )


def _table(names: list[str], rows: list[dict[str, Any]], cell_chars: int = _CELL_CHARS) -> Any:
    """Records, not Markdown, so that users' text stays text."""

    def cell(value: object) -> str:
        if isinstance(value, list):
            return f"[{', '.join(map(cell, value[:3]))}{', …' * (len(value) > 3)}]"
        text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
        return text if len(text) <= cell_chars else f"{text[: cell_chars - 1]}…"

    records = [dg.TableRecord({name: cell(row[name]) for name in names}) for row in rows]
    return dg.MetadataValue.table(records, dg.TableSchema([dg.TableColumn(n) for n in names]))
