"""The tools of a version. A tool is known by its file's name."""

import re
from collections.abc import Container, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import count
from typing import TYPE_CHECKING

from upwright.core.errors import BadInput
from upwright.core.version import TOOLS, Version
from upwright.sandbox.tools.interface import ToolFile

if TYPE_CHECKING:
    from upwright.tasks.retrieval import Index

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")


def uses_tools(version: Version) -> bool:
    code = version.without(TOOLS).files.items()
    return any(name.endswith(".py") and re.search(r"\.tools\b", text) for name, text in code)


@lru_cache(maxsize=16)
def tools_of(version: Version) -> dict[str, ToolFile]:
    """By name, in order. Other files, and those that start with `_`, are no tools."""
    found = (re.fullmatch(rf"{TOOLS}([^_/][^/]*)\.py", path) for path in sorted(version.files))
    return {each[1]: parse_tool(each[1], version.files[each[0]]) for each in found if each}


@lru_cache(maxsize=8192)
def parse_tool(name: str, source: str) -> ToolFile:
    from upwright.sandbox.tools.metadata import read_tool

    try:
        if not _NAME.fullmatch(name):
            raise BadInput("Its name must be a letter, and up to 63 letters, digits, _ or -.")
        return replace(read_tool(source), name=name)
    except BadInput as error:
        raise BadInput(f"{path_of(name)}: {error}") from None


def path_of(name: str) -> str:
    return f"{TOOLS}{name}.py"


def with_tool(version: Version, tool: ToolFile, replacing: Sequence[str] = ()) -> Version:
    gone = set(map(path_of, replacing))
    kept = {path: text for path, text in version.files.items() if path not in gone}
    return Version({**kept, path_of(tool.name): tool.source})


def free_name(wanted: str, taken: Container[str]) -> str:
    """In lower case, so that it is free on any file system."""
    stem = (
        re.sub("[^a-z0-9]+", "_", wanted.lower()).lstrip("0123456789_")[:56].rstrip("_") or "tool"
    )
    names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if name not in taken)


def renamed(tool: ToolFile, name: str) -> ToolFile:
    named = rf"""(["']name["']\s*:\s*["']){re.escape(tool.name)}(?=["'])"""
    return replace(tool, name=name, source=re.sub(named, rf"\g<1>{name}", tool.source, count=1))


def nearest(version: Version, text: str, count: int) -> list[ToolFile]:
    """The shortlist: the tools whose name and description are most like `text`."""
    tools, index = _indexed(version)
    return [tools[at] for at, _ in index.nearest(text, count)]


def unknown(version: Version, name: str) -> str:
    others = ", ".join(tool.name for tool in nearest(version, name.replace("_", " "), 5))
    return f"There is no tool {name!r}." + f" The nearest are: {others}." * bool(others)


@lru_cache(maxsize=4)
def _indexed(version: Version) -> tuple[list[ToolFile], Index]:
    from upwright.tasks.retrieval import Index

    tools = list(tools_of(version).values())
    return tools, Index([f"{it.name.replace('_', ' ')} {it.description[:600]}" for it in tools])
