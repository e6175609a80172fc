"""ELAN, Praat and subtitle files: reading and writing each format, one file at a time."""
