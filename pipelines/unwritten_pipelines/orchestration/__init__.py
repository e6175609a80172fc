"""Running a project through Dagster: its definitions, sensors, runs and history."""
