"""Tables with a row for each clip or utterance."""
