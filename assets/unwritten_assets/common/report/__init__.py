"""A static page for each corpus, to check results by ear and eye."""
