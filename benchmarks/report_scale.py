"""How quick a speech report is to write, open, search and work in at 8,000 utterances.

    python benchmarks/report_scale.py [--json] [--items N]

The results for 20 simulated utterances are repeated under new ids. Needs chromium on PATH.
Milliseconds are CPU time on the page's main thread, up to the next frame.
"""

import argparse
import json
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import pandas as pd
from playwright.sync_api import sync_playwright

from unwritten_assets.engine.stage import Step
from unwritten_corpus.simulated.voices import write_voices
from unwritten_pipelines.project import load_project

DISTINCT = 20
PROJECT = """
[corpora.v]
format = "griko"
path = "v"
speech_encoder = "cepstra"
alignment.systems = []
words.systems = []
"""
CHOOSE = """([name, value]) => {
    const control = document.querySelector(`[name=${name}]`);
    control.value = value;
    control.dispatchEvent(new Event("input", { bubbles: true }));
}"""
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def repeat_uses(path: Path, copies: range) -> None:
    entries = [json.loads(line) for line in path.read_text().splitlines()]
    for entry in entries:
        uses = entry["uses"]
        entry["uses"] = [use | {"item": f"{use['item']}-{k}"} for k in copies for use in uses]
    path.write_text("".join(json.dumps(entry) + "\n" for entry in entries))


def write_report(folder: Path, n_items: int) -> float:
    """Returns the CPU seconds that the report's own stage took."""
    write_voices(folder / "v", DISTINCT)
    (folder / "unwritten.toml").write_text(PROJECT)
    project = load_project(folder)
    *needed, stage = project.select(["v/report"])
    for need in needed:
        project.store.update(need)
    inputs = {need: project.store.folder(key) for need, key in stage.input_keys.items()}
    copies = range(n_items // DISTINCT)
    repeat_uses(inputs["lexicon"] / "_entries.jsonl", copies)
    for path in (path for own in inputs.values() for path in own.glob("*.parquet")):
        rows = pd.read_parquet(path)
        for column in {"id", "utterance_id"} & {*rows.columns}:
            pd.concat(rows.assign(**{column: rows[column] + f"-{k}"}) for k in copies).to_parquet(
                path, index=False
            )
    (folder / "report").mkdir()
    started = time.process_time()
    step = Step("report", folder / "report", folder / "report", inputs, {}, folder, folder)
    stage.compute(step)
    return time.process_time() - started


def browse(page_file: Path) -> dict[str, float]:
    quiet = [
        f"--disable-{s}" for s in ("background-networking", "component-update", "sync", "quic")
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page = browser.new_page()
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})

        def busy_ms() -> float:
            page.evaluate(PAINTED)
            metrics = session.send("Performance.getMetrics")["metrics"]
            return 1000 * next(own["value"] for own in metrics if own["name"] == "TaskDuration")

        def cost_ms(
            action: Callable[..., object], *arguments: object, until: str = "body"
        ) -> float:
            before_ms = busy_ms()
            action(*arguments)
            page.wait_for_selector(until)
            return busy_ms() - before_ms

        page.goto(page_file.as_uri())
        page.wait_for_selector(".word")
        figures = {"open_ms": busy_ms()}
        queries = "o", "fox sees", "u019-3", ""
        figures["slowest_search_ms"] = max(
            cost_ms(page.evaluate, CHOOSE, ["q", q]) for q in queries
        )
        figures["sort_ms"] = cost_ms(page.evaluate, CHOOSE, ["sort", "alignment error"])
        for name, key in [("next_item_ms", "ArrowDown"), ("flag_ms", "f")]:
            figures[name] = median(cost_ms(page.keyboard.press, key) for _ in range(5))
        figures["commonest_word_ms"] = cost_ms(page.keyboard.press, "2", until="#entry li")
        return {name: round(value) for name, value in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--items", type=int, default=8000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_s = write_report(Path(scratch), given.items)
        figures = {"items": given.items, "write_cpu_s": round(write_s, 1)}
        figures |= browse(Path(scratch, "report", "index.html"))
    print(json.dumps(figures) if given.json else "\n".join(f"{k}: {v}" for k, v in figures.items()))


if __name__ == "__main__":
    main()
