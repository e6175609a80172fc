"""Recognising signs by comparison with the training clips themselves.

One or two clips of a sign teach a network little, but they can still be matched.
"""
