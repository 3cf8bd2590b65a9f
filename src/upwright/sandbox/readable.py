"""The only paths that confined code may read: Python, its packages and the system's programs."""

import os
import site
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from pathlib import Path

from upwright.core.errors import BadInput

# Never a whole prefix: a project may live in /usr/src, or have its venv at its own root.
_SYSTEM = (
    *("/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/libexec"),
    *("/usr/share/zoneinfo", "/usr/share/locale", "/usr/local/bin", "/usr/local/lib"),
    *("/etc/ld.so.cache", "/etc/localtime", "/etc/mime.types", "/dev/urandom", "/dev/zero"),
    "/System/Library",
)


def readable_paths() -> list[Path]:
    prefixes = {Path(sys.prefix), Path(sys.base_prefix)}
    paths = [
        *map(Path, _SYSTEM),
        *(prefix / name for prefix in prefixes for name in ("bin", "lib", "lib64", "pyvenv.cfg")),
        *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")),
        *map(Path, filter(None, (sysconfig.get_config_var("TZPATH") or "").split(os.pathsep))),
        *([Path(site.getusersitepackages())] if site.ENABLE_USER_SITE else []),
    ]
    return sorted({path.resolve() for path in paths if path.exists()})


def check_hidden(hidden: Iterable[Path], readable: Sequence[Path]) -> None:
    for path in hidden:
        if root := next((r for r in readable if path.resolve().is_relative_to(r)), None):
            raise BadInput(f"{path} lies under {root}, which agents can read. Move it.")
