"""What Dagster loads: `$UNWRITTEN_PROJECT`, else `./unwritten.toml`, else the demo in `./demo`."""

import os
from pathlib import Path

import dagster as dg

from unwritten_pipelines.orchestration.build import standalone_definitions
from unwritten_pipelines.project import load_project
from unwritten_pipelines.project_file import FILE_NAME

PROJECT = "UNWRITTEN_PROJECT"


@dg.definitions
def defs() -> dg.Definitions:
    path = Path(os.environ.get(PROJECT, FILE_NAME))
    if PROJECT not in os.environ and not path.exists():
        from unwritten_pipelines.demo import write_demo

        path = write_demo(Path("demo"))
    return standalone_definitions(load_project(path))
