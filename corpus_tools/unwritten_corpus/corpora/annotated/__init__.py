"""Folders of recordings with ELAN, Praat or subtitle files."""
