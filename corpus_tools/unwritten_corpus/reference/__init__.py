"""References that are built from word times: grapheme windows and ZRC."""
