"""Draft transcription: a CTC network on an encoder's features, and a language model of letters."""
