"""Finding a user's source files without running them, and importing exactly those files."""

import ast
import hashlib
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import resolve_name, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType

from unwritten_corpus.errors import InputError


@dataclass(frozen=True)
class Sources:
    """A module, and all that it imports from its own package or from beside the project file.

    `files` is by module. `homes` has the path of each top-level module or package, less any `.py`.
    """

    files: dict[str, Path] = field(default_factory=dict)
    homes: dict[str, Path] = field(default_factory=dict)

    def digest(self) -> str:
        """Of the content alone, so moving a project or installing its package changes nothing."""
        contents = [(name, file.read_bytes()) for name, file in sorted(self.files.items())]
        return hashlib.sha256(repr(contents).encode()).hexdigest()[:16]


class _FromSource(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """Python's bytecode cache misses an edit that keeps a file's size and second."""
        return self.source_to_code(self.get_data(self.path), self.path)


class SourceFinder:
    """Imports the packages in `homes`. With the project's folder on `sys.path` instead, any file
    there could stand in for a library, and two projects could not each have their `aligners.py`.
    """

    def __init__(self) -> None:
        self.homes: dict[str, Path] = {}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        home = self.homes.get(top_of(name))
        if home is None:
            return None
        if file := _file_of(name, home):
            return spec_from_file_location(name, file, loader=_FromSource(name, str(file)))
        if name == top_of(name) and home.is_dir() and not PathFinder.find_spec(name):
            folder_with_no_init = ModuleSpec(name, None, is_package=True)
            folder_with_no_init.submodule_search_locations = [str(home)]
            return folder_with_no_init
        return None


def top_of(module: str) -> str:
    return module.partition(".")[0]


def find_sources(module: str, folder: Path) -> Sources:
    """A module in `folder` comes before an installed one. Imports within functions count too."""
    top = top_of(module)
    homes = [folder / top, *_installed_homes(top)]
    home = next((home for home in homes if _file_of(module, home)), None)
    if home is None:
        raise InputError(
            f"there is no module {module}. Install its package where Unwritten is installed, or "
            f"put it in {folder}"
        )
    if top in sys.stdlib_module_names:
        raise InputError(f"{top} is the name of one of Python's own modules. Give yours another")

    sources = Sources(homes={top: home})
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if home.parent == folder and _lies_only_in(folder, name):
            sources.homes.setdefault(top_of(name), folder / top_of(name))
        if name in sources.files or top_of(name) not in sources.homes:
            continue
        if parent := name.rpartition(".")[0]:
            waiting.append(parent)
        if file := _file_of(name, sources.homes[top_of(name)]):
            sources.files[name] = file
            package = name if file.name == "__init__.py" else parent
            waiting += _imports(file, file.read_bytes(), package)
    return sources


def _file_of(module: str, home: Path) -> Path | None:
    place = home.joinpath(*module.split(".")[1:])
    candidates = place / "__init__.py", place.with_name(f"{place.name}.py")
    return next((file for file in candidates if file.is_file()), None)


def _installed_homes(top: str) -> list[Path]:
    """The finders are asked, since `sys.modules` may hold another project's module."""
    for finder in sys.meta_path:
        spec = None if isinstance(finder, SourceFinder) else finder.find_spec(top, None)
        if spec and spec.submodule_search_locations:
            return [Path(place) for place in spec.submodule_search_locations]
        if spec:
            return [Path(spec.origin or top).with_suffix("")]
    return []


def _lies_only_in(folder: Path, module: str) -> bool:
    home = folder / top_of(module)
    if not _file_of(module, home):
        return False
    return all(installed == home for installed in _installed_homes(top_of(module)))


@lru_cache(maxsize=4096)
def _imports(file: Path, source: bytes, package: str) -> tuple[str, ...]:
    """The names that a file imports. Some are of functions, and so have no file."""
    try:
        return tuple(_names_imported(ast.parse(source, file), package))
    except (SyntaxError, ValueError, ImportError) as error:
        place = f"{file}, line {error.lineno}" if isinstance(error, SyntaxError) else file
        raise InputError(f"{place}: {type(error).__name__}: {error.args[0]}") from None


def _names_imported(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield module
            yield from (f"{module}.{alias.name}" for alias in node.names)
