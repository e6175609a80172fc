"""The report of a speech corpus."""
