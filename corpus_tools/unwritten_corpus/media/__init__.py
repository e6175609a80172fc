"""Decoding sound and video."""
