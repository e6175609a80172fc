"""Linking the words of a translation to those of its transcription."""
