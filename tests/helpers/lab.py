"""A lab's own job of our assets, as Dagster's executors load it in each of their processes."""

from pathlib import Path
from pkgutil import resolve_name

import dagster as dg

from unwritten_pipelines.orchestration.build import build_definitions
from unwritten_pipelines.project import load_project


def lab_job(folder, executor, wanted):
    project = load_project(Path(folder))
    keys = [dg.AssetKey(stage.key.split("/")) for stage in project.select([wanted])]
    job = dg.define_asset_job("lab_job", selection=keys)
    lab = dg.Definitions(jobs=[job], executor=resolve_name(executor))
    return dg.Definitions.merge(build_definitions(project), lab).resolve_job_def("lab_job")
