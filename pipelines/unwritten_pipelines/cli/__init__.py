"""The `unwritten` command."""

from unwritten_pipelines.cli.commands import app, main

__all__ = ["app", "main"]
