"""The lab's Dagster code location: an Unwritten project, and an asset of its own after it.

In the project file's folder, `dagster dev -m mylab.definitions` serves it.
"""

import dagster as dg
import pandas as pd

import unwritten


@dg.asset(ins={"alignment": dg.AssetIn(["griko", "alignment_syllables"])})
def word_durations(alignment: pd.DataFrame) -> pd.DataFrame:
    """How long the speech lasts that each word of the translations is linked to."""
    seconds = (alignment.end_s - alignment.start_s).groupby(alignment.label)
    return seconds.agg(["count", "median"]).reset_index()


@dg.definitions
def defs() -> dg.Definitions:
    project = unwritten.load_project("unwritten.toml")
    return dg.Definitions.merge(project.definitions(), dg.Definitions(assets=[word_durations]))
