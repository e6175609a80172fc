"""What Dagster calls a project's assets and steps."""

import re

import dagster as dg

from unwritten_assets.engine.stage import Stage


def asset_key(key: str) -> dg.AssetKey:
    return dg.AssetKey(key.split("/"))


def dagster_name(text: str) -> str:
    return re.sub(r"\W", "_", text)


def step_name(stage: Stage) -> str:
    return dagster_name(f"{stage.corpus}__{stage.name}")
