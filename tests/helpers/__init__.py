"""Simulated corpora and projects, and ways to run and edit them."""
