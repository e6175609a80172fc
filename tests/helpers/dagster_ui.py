"""What `unwritten ui` does and shows, a tick at a time in the test's process, on real history."""

import uuid

import dagster as dg
from dagster._core.remote_origin import InProcessCodeLocationOrigin
from dagster._core.test_utils import InProcessTestWorkspaceLoadTarget
from dagster._core.types.loadable_target_origin import LoadableTargetOrigin
from dagster_graphql.test.utils import execute_dagster_graphql

from unwritten_assets.engine.plan import make_plan
from unwritten_assets.to_dagster.names import asset_key
from unwritten_pipelines.orchestration.build import build_definitions, job_name
from unwritten_pipelines.orchestration.own_runs import run_lock
from unwritten_pipelines.project import load_project
from unwritten_pipelines.server.staleness import MarkingWorkspace, write_stale_list

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
_DEFINITIONS = """
from pathlib import Path
from unwritten_pipelines.orchestration.build import build_definitions
from unwritten_pipelines.project import load_project
defs = build_definitions(load_project(Path({folder!r})))
"""
_STATUS = """query ($keys: [AssetKeyInput!]!) {
    assetNodes { assetKey { path } staleStatus staleCauses { reason } }
    assetsLatestInfo(assetKeys: $keys) {
        assetKey { path } latestRun { id status } latestMaterialization { runId }
    }
}"""


class DagsterUi:
    def __init__(self, folder, instance):
        self.folder, self.instance, self.cursors = folder, instance, {}
        self.reload()

    def reload(self):
        self.project = load_project(self.folder)
        self.definitions = build_definitions(self.project)

    def tick(self, corpus, times=1):
        """Carries out what the sensor requests. Returns the last reason for not running."""
        sensor = self.definitions.resolve_sensor_def(f"{corpus}_changes")
        for _ in range(times):
            with dg.build_sensor_context(self.instance, self.cursors.get(corpus)) as context:
                answer, self.cursors[corpus] = sensor(context), context.cursor
            if isinstance(answer, dg.RunRequest):
                self._execute(corpus, answer.asset_selection, answer.tags)
        return getattr(answer, "skip_message", None)

    def fire_schedule(self, corpus):
        schedule = self.definitions.resolve_schedule_def(f"{corpus}_schedule")
        answer = schedule(dg.build_schedule_context(self.instance))
        if isinstance(answer, dg.RunRequest):
            return self._execute(corpus, answer.asset_selection, answer.tags)
        return answer.skip_message

    def materialize(self, corpus, *names):
        """As the button does, for these assets or for all."""
        return self._execute(corpus, [asset_key(f"{corpus}/{name}") for name in names] or None, {})

    def _execute(self, corpus, keys, tags):
        self.reload()  # A run reads the project file for itself.
        job, run_id = self.definitions.resolve_job_def(job_name(corpus)), str(uuid.uuid4())
        with run_lock(self.project.store, run_id):
            return job.execute_in_process(
                _QUIET,
                self.instance,
                raise_on_error=False,
                asset_selection=keys,
                tags=tags,
                run_id=run_id,
            )

    def statuses(self):
        """Each asset that is not plainly green: `Failed`, `Missing`, or why it is unsynced."""
        project = load_project(self.folder)
        code = self.folder / f"definitions_{uuid.uuid4().hex}.py"
        code.write_text(_DEFINITIONS.format(folder=str(self.folder)))
        origin = InProcessCodeLocationOrigin(LoadableTargetOrigin(python_file=str(code)))
        target = InProcessTestWorkspaceLoadTarget(origin)
        with MarkingWorkspace(self.instance, target) as workspace:
            workspace.stale_list = self.folder / "stale.json"
            write_stale_list(workspace.stale_list, make_plan(project.store, project.select()).stale)
            keys = [{"path": asset_key(key).path} for key in project.stages]
            request = workspace.create_request_context()
            answer = execute_dagster_graphql(request, _STATUS, {"keys": keys}).data
        shown = {}
        for node in answer["assetNodes"]:
            if node["staleStatus"] != "FRESH":
                causes = [cause["reason"] for cause in node["staleCauses"]]
                shown["/".join(node["assetKey"]["path"])] = causes[0] if causes else "Missing"
        for info in answer["assetsLatestInfo"]:
            run, made = info["latestRun"], info["latestMaterialization"] or {}
            # The rule by which Dagster's pages colour an asset red.
            if run and run["status"] == "FAILURE" and run["id"] != made.get("runId"):
                shown["/".join(info["assetKey"]["path"])] = "Failed"
        return shown

    def last_run(self):
        return self.instance.get_runs(limit=1)[0]

    def shown(self, key):
        """The metadata of an asset's last materialization."""
        event = self.instance.get_latest_materialization_event(asset_key(key))
        return {name: entry.value for name, entry in event.asset_materialization.metadata.items()}

    def n_materializations(self):
        pages = (
            self.instance.fetch_materializations(asset_key(k), 99) for k in self.project.stages
        )
        return sum(len(page.records) for page in pages)
