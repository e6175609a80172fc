"""A lexicon of a corpus's words: what each may mean, what it is made of, and where to hear it."""
