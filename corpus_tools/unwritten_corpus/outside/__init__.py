"""Code from a user's own package, which the project file names as `module:name`."""

from unwritten_corpus.outside.code import OutsideCode, names_code

__all__ = ["OutsideCode", "names_code"]
