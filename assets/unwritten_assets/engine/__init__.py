"""Stages, and the output folder that says which of them are stale. It knows no Dagster."""
