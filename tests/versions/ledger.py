"""`make versions`: compare today's results with the baseline's, and then record the versions."""

import argparse
import importlib
import json
import pkgutil
import sys
import tempfile
from pathlib import Path

import unwritten_assets
from unwritten_assets.engine.stage import Recipe
from unwritten_models.speech.systems import ALIGNERS, AUDIO_SEGMENTERS, SEGMENTERS
from versions.baseline import LEDGER, baseline_commit, run_baseline
from versions.comparison import recipe_name, unreached_changes

SYSTEMS = (*ALIGNERS, *SEGMENTERS, *AUDIO_SEGMENTERS)


def all_recipes():
    listed = pkgutil.walk_packages(unwritten_assets.__path__, "unwritten_assets.")
    modules = [importlib.import_module(module.name) for module in listed]
    return {value for m in modules for value in vars(m).values() if isinstance(value, Recipe)}


def current_versions():
    recipes = {recipe_name(recipe): recipe.version for recipe in all_recipes()}
    return recipes | {f"system {system.function}": system.version for system in SYSTEMS}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", nargs="?", default=baseline_commit(), help="another baseline")
    if not (commit := parser.parse_args().commit):
        sys.exit("There is no baseline to compare with. Run this in a git checkout.")
    with tempfile.TemporaryDirectory() as name:
        run_baseline(commit, Path(name))
        findings = unreached_changes(Path(name))
    if findings:
        sys.exit("\n".join(sorted(map(str, findings))))
    text = json.dumps(current_versions(), indent=1, sort_keys=True)
    LEDGER.write_text(f"{text}\n", encoding="utf-8")
    print(f"Every change since {commit} reaches stored results. Commit {LEDGER} with the code.")


if __name__ == "__main__":
    main()
