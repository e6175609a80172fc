"""The networks that translate features, and the search through their outputs."""
