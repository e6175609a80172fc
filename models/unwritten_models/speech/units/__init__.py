"""Finding acoustic units, or pseudo-phones, in untranscribed speech."""

from unwritten_models.speech.units.discovery import discover_units

__all__ = ["discover_units"]
