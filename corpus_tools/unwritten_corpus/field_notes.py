"""The string under each field of a class, which describes that setting or column to users."""

import ast
import inspect
import itertools
import textwrap
from functools import cache


@cache
def field_descriptions(described: type) -> dict[str, str]:
    """With those that it inherits. Python keeps no such string, so the source is read."""
    descriptions = {}
    for ancestor in reversed(described.__mro__):
        if ancestor.__module__.partition(".")[0] in ("builtins", "pydantic"):
            continue
        try:
            definition = ast.parse(textwrap.dedent(inspect.getsource(ancestor))).body[0]
        except (OSError, TypeError):  # A class from a notebook has no source.
            continue
        assert isinstance(definition, ast.ClassDef)
        for pair in itertools.pairwise(definition.body):
            match pair:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    descriptions[name] = " ".join(text.split())
    return descriptions
