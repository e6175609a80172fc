"""Stages as Dagster assets, and what the UI shows of them."""
