"""Simulated corpora, for the demo and for tests."""
