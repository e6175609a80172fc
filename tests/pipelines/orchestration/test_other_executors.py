"""A lab runs our assets under Dagster's own executors, and we leave those runs alone."""

import inspect
from pathlib import Path

import dagster as dg
import pytest

from helpers.crashes import clean_results, long, results
from helpers.editing import write_story
from helpers.lab import lab_job
from helpers.live import repeating
from helpers.projects import build, speech_project, write_project
from unwritten_pipelines.orchestration import liveness
from unwritten_pipelines.orchestration.build import build_definitions, standalone_definitions
from unwritten_pipelines.orchestration.history import open_instance
from unwritten_pipelines.project import load_project


def run_in_lab(folder, executor, wanted, config, monkeypatch):
    """Meanwhile we look for dead runs, as a sensor does."""
    monkeypatch.setattr(liveness, "_STARTUP_S", 0)
    arguments = (str(folder), executor, wanted)
    place = str(Path(inspect.getfile(lab_job)).parents[1])
    job = dg.build_reconstructable_job(
        "helpers.lab", "lab_job", arguments, reconstructor_working_directory=place
    )
    store = load_project(folder).store
    with (
        open_instance(store) as instance,
        repeating(lambda: liveness.close_dead_runs(instance, store)),
        dg.execute_job(job, instance, run_config=config) as result,
    ):
        assert result.success and instance.get_runs()[0].is_success
        return result.get_asset_materialization_events()


def test_only_our_jobs_have_our_executor_unless_the_project_stands_alone(tmp_path):
    project = load_project(write_project(tmp_path, write_story(tmp_path / "field")))
    ours = build_definitions(project)
    assert ours.executor is None
    assert ours.resolve_job_def("field_job").executor_def.name == "unwritten"
    materialize = standalone_definitions(project).resolve_implicit_global_asset_job_def()
    assert materialize.executor_def.name == "unwritten"


def test_a_project_runs_and_is_forced_under_the_multiprocess_executor(tmp_path, monkeypatch):
    build(write_project(tmp_path, write_story(tmp_path / "field")), "field/corpus")
    config = {"ops": {"field__corpus": {"config": {"force": True}}}}
    executor, wanted = "dagster:multiprocess_executor", "field/transcriptions"
    events = run_in_lab(tmp_path, executor, wanted, config, monkeypatch)
    assert [e.materialization.metadata["computed"].value for e in events] == [True, True]
    assert not build(tmp_path, wanted)


@long
def test_a_project_runs_on_two_dask_workers(tmp_path, monkeypatch):
    pytest.importorskip("dagster_dask")
    from distributed import LocalCluster

    speech_project(tmp_path, n_utterances=3)
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        existing = {"existing": {"address": cluster.scheduler_address}}
        config = {"execution": {"config": {"cluster": existing}}}
        run_in_lab(tmp_path, "dagster_dask:dask_executor", "voices", config, monkeypatch)
        with cluster.get_client() as client:
            n_steps = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert len(n_steps) == 2 and all(n_steps.values())
    assert not build(tmp_path)
    assert results(tmp_path) == clean_results(tmp_path)
