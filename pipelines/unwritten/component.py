"""A project as a Dagster Component, for a `defs.yaml`."""

import dagster as dg
from pydantic import Field

from unwritten.projects import load_project


class ProjectComponent(dg.Component, dg.Model, dg.Resolvable):
    """An Unwritten project: its assets, checks, jobs, sensors and schedules."""

    project: str = Field(
        default="unwritten.toml", description="The project file, from this component's folder."
    )
    prefix: str = Field(
        default="", description="Goes before every name, for projects whose corpora share names."
    )

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        return load_project(context.path / self.project).definitions(self.prefix)
