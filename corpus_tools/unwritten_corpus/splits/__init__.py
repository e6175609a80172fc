"""Train, dev and test: drawing them, recording them, and finding footage that they share."""
