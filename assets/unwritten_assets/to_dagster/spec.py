"""What the UI shows of an asset before it has been made."""

import inspect
import warnings

import dagster as dg

from unwritten_assets.engine.stage import Stage
from unwritten_assets.to_dagster.names import asset_key, dagster_name


def asset_spec(stage: Stage, prefix: str) -> dg.AssetSpec:
    return dg.AssetSpec(
        asset_key(stage.key, prefix),
        description=stage.description,
        group_name=dagster_name(f"{stage.corpus}_{stage.recipe.group}", prefix),
        code_version=stage.code_version,
        deps=[asset_key(need, prefix) for need in stage.input_keys.values()],
        kinds=_kinds(stage),
        metadata={"dagster/code_references": _code_link(stage)},
    )


def _kinds(stage: Stage) -> set[str]:
    """What makes it and, if people open it themselves, what it is."""
    kinds = {"pytorch" if stage.recipe.uses_device else "python"}
    if stage.recipe.group == "scores":
        kinds.add("csv")
    if stage.recipe.editable:
        kinds.add("elan")
    if stage.name == "report":
        kinds.add("html")
    return kinds


def _code_link(stage: Stage) -> dg.CodeReferencesMetadataValue:
    code = inspect.unwrap(stage.recipe.compute).__code__
    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
        link = dg.LocalFileCodeReference(
            file_path=code.co_filename, line_number=code.co_firstlineno
        )
        return dg.CodeReferencesMetadataValue(code_references=[link])
