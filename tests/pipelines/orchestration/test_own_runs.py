"""In a Dagster instance that others use too, we close and wait on our own runs alone."""

import dagster as dg
import pytest
from dagster._core.remote_origin import (
    RegisteredCodeLocationOrigin,
    RemoteJobOrigin,
    RemoteRepositoryOrigin,
)

from helpers.editing import write_story
from helpers.projects import write_project
from unwritten_pipelines.orchestration import liveness
from unwritten_pipelines.orchestration.build import build_definitions, standalone_definitions
from unwritten_pipelines.orchestration.history import open_instance
from unwritten_pipelines.orchestration.liveness import (
    cancel_launched_runs,
    close_dead_runs,
    wait_for_device,
)
from unwritten_pipelines.orchestration.own_runs import run_lock
from unwritten_pipelines.orchestration.sensors import is_under_way
from unwritten_pipelines.project import load_project

STATUS = dg.DagsterRunStatus


@dg.asset(key=["field", "corpus"], pool="device")
def lab_asset():
    pass


@dg.asset
def lab_extra():
    pass


def story_project(folder):
    return load_project(write_project(folder, write_story(folder / "field")))


def job_of(project, name="field_job"):
    """Of one asset, since Dagster is slow to record a run of many."""
    job = standalone_definitions(project).resolve_job_def(name)
    return job.get_subset(asset_selection={lab_asset.key})


def lab_job(assets, executor=dg.in_process_executor, resources=None):
    job = dg.define_asset_job("field_job", executor_def=executor)
    return dg.Definitions(assets, jobs=[job], resources=resources).resolve_job_def("field_job")


def launched(instance, job, status=STATUS.STARTED, location="unwritten"):
    """A run as the daemon or the UI records it."""
    repository = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin(location), "__repository__")
    origin = RemoteJobOrigin(repository, job.name)
    return instance.create_run_for_job(job, status=status, remote_job_origin=origin)


def leave_lock(project, run):
    with run_lock(project.store, run.run_id):
        pass


def status_of(instance, run):
    return instance.get_run_by_id(run.run_id).status


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(liveness, "_STARTUP_S", 0)
    return story_project(tmp_path / "ours")


@pytest.fixture
def instance():
    with dg.instance_for_test({"concurrency": {"pools": {"default_limit": 1}}}) as instance:
        yield instance


def test_runs_of_a_lab_and_of_other_projects_are_left_alone(instance, project, tmp_path):
    beside = project.file.with_name("other.toml")
    beside.write_text(project.file.read_text())
    ours = build_definitions(project)
    (our_asset,) = (asset for asset in ours.assets if asset.key == lab_asset.key)
    jobs = [
        lab_job([lab_asset]),
        job_of(story_project(tmp_path / "theirs")),
        job_of(load_project(beside)),
        lab_job([our_asset], dg.multiprocess_executor, ours.resources),
    ]
    runs = [launched(instance, job, s) for job in jobs for s in (STATUS.QUEUED, STATUS.STARTED)]
    for run in runs[4:]:
        leave_lock(project, run)
    for assets in ([our_asset], [our_asset, lab_extra]):
        runs.append(launched(instance, lab_job(assets, resources=ours.resources)))
    assert close_dead_runs(instance, project.store) == []
    assert not is_under_way(instance, project, "field", "field_job")
    wait_for_device(instance, project.store)
    cancel_launched_runs(instance, project.store)
    assert [status_of(instance, run) for run in runs] == [run.status for run in runs]


def test_our_runs_are_closed_even_if_killed_before_they_took_their_lock(instance, project):
    materialize = job_of(project, "__ASSET_JOB")
    for job in (job_of(project), materialize):
        killed = launched(instance, job, STATUS.STARTING)
        queued = launched(instance, job, STATUS.QUEUED)
        assert [run.run_id for run in close_dead_runs(instance, project.store)] == [queued.run_id]
        assert status_of(instance, killed) == STATUS.FAILURE
        cancel_launched_runs(instance, project.store)
        assert status_of(instance, queued) == STATUS.CANCELED


def test_a_killed_run_is_closed_after_its_project_has_moved(instance, project, tmp_path):
    run = launched(instance, job_of(project))
    leave_lock(project, run)
    moved = load_project((tmp_path / "ours").rename(tmp_path / "moved"))
    close_dead_runs(instance, moved.store)
    assert status_of(instance, run) == STATUS.FAILURE


def test_unmarked_runs_of_the_first_release_are_closed_where_they_can_be_told(project):
    unmarked = lab_job([lab_asset])
    with open_instance(project.store) as instance:
        killed = instance.create_run_for_job(unmarked, status=STATUS.STARTED)
        leave_lock(project, killed)
        queued = launched(instance, unmarked, STATUS.QUEUED)
        guest = launched(instance, unmarked, location="lab")
        close_dead_runs(instance, project.store)
        cancel_launched_runs(instance, project.store)
        statuses = [status_of(instance, run) for run in (killed, queued, guest)]
    assert statuses == [STATUS.FAILURE, STATUS.CANCELED, STATUS.STARTED]
