"""A sensor for each corpus, which re-runs what a change touches."""

import json
import os
import time
from dataclasses import asdict, dataclass, field
from typing import Any

import dagster as dg

from unwritten_assets.engine.plan import make_plan
from unwritten_assets.engine.stage import Stage
from unwritten_assets.to_dagster.asset import asset_key, dagster_name
from unwritten_corpus.errors import InputError
from unwritten_corpus.storage.digests import digest_of, signature
from unwritten_pipelines.orchestration.history import recorded_versions
from unwritten_pipelines.orchestration.liveness import close_dead_runs
from unwritten_pipelines.orchestration.own_runs import own_runs
from unwritten_pipelines.project import Project, load_project

STARTED_AT = "UNWRITTEN_UI_STARTED_AT"
"""Differs with each `unwritten ui`, so that a restart tries failed and killed work once more."""

REST_FACTOR = 12
"""A corpus that is slow to look over is looked at less often, to stay under a tenth of a core."""

_INTERVAL_S = 4
"""The daemon wakes every 5 s, and with 5 here it would often be a moment too early."""

_RECENT_RUNS = 50
"""How far back to look for our last run, among other projects' runs of a job of the same name."""


@dataclass
class Watch:
    """A sensor's cursor. `tried` is what has been requested for the state `tried_state`."""

    seen_state: str = ""
    tried_state: str = ""
    tried: list[str] = field(default_factory=list)
    rest_until: float = 0

    def decide(self, stale: dict[str, str], state: str) -> list[str] | str:
        """The keys to run, or why there are none."""
        settled, self.seen_state = state == self.seen_state, state
        self.tried = [key for key in self.tried if key in stale and state == self.tried_state]
        if not stale:
            return "Everything is up to date."
        if not settled:
            return "Waiting for the files to stop changing."
        if len(self.tried) == len(stale):
            key, reason = next(iter(stale.items()))
            return f"{key} is stale ({reason}), but has been tried with these files and settings."
        self.tried_state, self.tried = state, list(stale)
        return self.tried


def build_sensor(project: Project, corpus: str, job: Any) -> dg.SensorDefinition:
    settings = project.corpora.get(corpus)
    # The comparison of corpora is watched only if they all are.
    watched = settings.watch if settings else all(c.watch for c in project.corpora.values())

    @dg.sensor(
        name=dagster_name(f"{corpus}_changes"),
        description=f"Brings {corpus} up to date once its files have changed and settled.",
        job=job,
        minimum_interval_seconds=_INTERVAL_S,
        default_status=dg.DefaultSensorStatus.RUNNING
        if watched
        else dg.DefaultSensorStatus.STOPPED,
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        watch, started_s = Watch(**json.loads(context.cursor or "{}")), time.thread_time()
        if time.time() < watch.rest_until:
            return dg.SkipReason("Resting between looks at a large corpus.")
        if is_under_way(context.instance, project, corpus, job.name):
            return dg.SkipReason("A run is under way.")
        decision = _look(context.instance, project, corpus, job.name, watch)
        watch.rest_until = time.time() + REST_FACTOR * (time.thread_time() - started_s)
        context.update_cursor(json.dumps(asdict(watch)))
        if isinstance(decision, str):
            return dg.SkipReason(decision)
        return dg.RunRequest(asset_selection=[asset_key(key) for key in decision])

    return sensor


def is_under_way(instance: dg.DagsterInstance, project: Project, corpus: str, job: str) -> bool:
    """Whether a live run of ours makes any asset of this corpus, in its job or picked in the UI."""
    return any(
        run.job_name == job or any(key.path[0] == corpus for key in run.asset_selection or ())
        for run in close_dead_runs(instance, project.store)
    )


def _look(
    instance: dg.DagsterInstance, project: Project, corpus: str, job: str, watch: Watch
) -> list[str] | str:
    # A run reads the project file for itself, so the plan has to be of that file as it is now.
    # If it cannot be read the run fails and says why, and the mend then counts as a change.
    stages, trouble = project.select([corpus]), ""
    try:
        now = load_project(project.file).select([corpus])
        if _shape(now) != _shape(stages):
            return "The project has other assets now. Waiting for the definitions to be reloaded."
        stages = now
    except InputError as error:
        trouble = str(error)
    plan = make_plan(project.store, stages, recorded_versions(instance, (s.key for s in stages)))
    first = next((stage for stage in stages if stage.key in plan.stale), None)
    if first and first.corpus != corpus:
        return f"Waiting for {first.key}."
    # A run that succeeded left every result whole, so one that is lost has been deleted since.
    if plan.lost and _last_run_succeeded(instance, project, job):
        watch.tried = []
    state = digest_of(plan.state, signature(project.file), trouble, os.environ.get(STARTED_AT))
    return watch.decide(plan.stale, state)


def _last_run_succeeded(instance: dg.DagsterInstance, project: Project, job: str) -> bool:
    runs = own_runs(instance, project.store, dg.RunsFilter(job_name=job), _RECENT_RUNS)
    last = next(runs, None)
    return last is not None and last.dagster_run.is_success


def _shape(stages: list[Stage]) -> list[tuple[str, tuple[str, ...]]]:
    return [(stage.key, stage.needs) for stage in stages]
