"""Bringing a project up to date from the command line, through Dagster."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

import dagster as dg
from filelock import FileLock

from unwritten_assets.engine.plan import make_plan
from unwritten_assets.engine.stage import Stage
from unwritten_assets.engine.store import Store, acquire
from unwritten_assets.to_dagster.asset import asset_key
from unwritten_assets.to_dagster.markdown import unescape_markdown
from unwritten_pipelines.orchestration.build import build_definitions, job_name
from unwritten_pipelines.orchestration.history import open_instance, recorded_versions
from unwritten_pipelines.orchestration.liveness import close_dead_runs, wait_for_device
from unwritten_pipelines.orchestration.own_runs import run_lock
from unwritten_pipelines.project import Project

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@dataclass
class RunResult:
    """`computed` lists the assets that were made anew. `unfinished` ones are still stale."""

    computed: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    unfinished: list[str] = field(default_factory=list)


def run_stages(project: Project, stages: Sequence[Stage]) -> RunResult:
    """One Dagster run for each corpus that has anything stale. One's failure stops no other."""
    # `turn` is held until the history shows a run, so that two commands cannot both find room.
    result, turn = RunResult(), project.store.lock("device")
    definitions = build_definitions(project, on_start=turn.release)
    with open_instance(project.store) as instance:
        close_dead_runs(instance, project.store)
        recorded = recorded_versions(instance, (stage.key for stage in stages))
        stale = make_plan(project.store, stages, recorded).stale
        for corpus, group in groupby((s for s in stages if s.key in stale), lambda s: s.corpus):
            due = []
            for stage in group:
                if {*stage.input_keys.values()} & {*result.unfinished}:
                    result.unfinished.append(stage.key)
                else:
                    due.append(stage)
            if due:
                job = definitions.resolve_job_def(job_name(corpus))
                _note(_execute(job, due, instance, project.store, turn), due, result)
    return result


def _execute(
    job: dg.JobDefinition,
    stages: list[Stage],
    instance: dg.DagsterInstance,
    store: Store,
    turn: FileLock,
) -> dg.ExecuteInProcessResult:
    run_id = str(uuid.uuid4())
    try:
        if any(stage.recipe.uses_device for stage in stages):
            acquire(turn, "which is next to use the device")
            wait_for_device(instance, store)
        with run_lock(store, run_id):
            return job.execute_in_process(
                _QUIET,
                instance,
                raise_on_error=False,
                asset_selection=[asset_key(stage.key) for stage in stages],
                run_id=run_id,
            )
    finally:
        turn.release()


def _note(run: dg.ExecuteInProcessResult, stages: list[Stage], result: RunResult) -> None:
    made = {
        event.materialization.asset_key.to_user_string(): event.materialization.metadata
        for event in (e.step_materialization_data for e in run.get_asset_materialization_events())
    }
    result.computed += [key for key, metadata in made.items() if metadata["computed"].value]
    result.unfinished += [stage.key for stage in stages if stage.key not in made]
    blocked = [
        check
        for check in run.get_asset_check_evaluations()
        if not check.passed and check.severity == dg.AssetCheckSeverity.ERROR
    ]
    for check in blocked:
        key = check.asset_key.to_user_string()
        first = unescape_markdown(check.description or "")
        result.errors.append(f"{key} fails the blocking check {check.check_name}. {first}")
        result.unfinished.append(key)
    for event in run.get_step_failure_events():
        failure, error = event.step_failure_data.user_failure_data, event.step_failure_data.error
        if error and error.cls_name == "DagsterExecutionInterruptedError":
            raise KeyboardInterrupt
        if failure and failure.description:
            result.errors.append(failure.description)
        elif error and error.cls_name != "DagsterAssetCheckFailedError":
            result.errors.append(f"{event.step_key}: {(error.cause or error).to_string()}")
    # A run that fails for a step's sake repeats that step's error, with a stack trace.
    if not run.get_step_failure_events():
        ends = (e.job_failure_data for e in run.all_events if e.is_run_failure)
        result.errors += [end.error.to_string() for end in ends if end.error]
    result.errors[:] = dict.fromkeys(result.errors)
