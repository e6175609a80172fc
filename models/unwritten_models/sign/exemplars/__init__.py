"""Recognising signs by comparison with the training clips themselves.

With one or two clips of a sign, a network has little to learn from, but a clip can still be matched.
"""
