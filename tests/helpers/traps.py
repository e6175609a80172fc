"""A pickle that shows whether it was opened."""

import os


class Trap:
    """Makes a folder if it is ever unpickled without care."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)
