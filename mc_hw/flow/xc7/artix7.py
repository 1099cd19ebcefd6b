"""Finding the Artix-7 tools and their database: first the system's, then our private copy."""

import os
import re
import shutil
from pathlib import Path

from ...tools.errors import ToolError
from ...tools.programs import Tool, from_path
from .debian import private_root, private_tool

INSTALL = "run `mc-hw doctor --install`"
CHECKED_NEXTPNR = "0.11.1"


def _find(name: str, purpose: str, program: str) -> Tool:
    remedy = f"{INSTALL}, or put {program} on PATH"
    tool = from_path(name, purpose, remedy, program)
    return tool if tool.command else private_tool(tool, private_root(), program)


def nextpnr() -> Tool:
    return _find("nextpnr", "routed timing, bitstreams", "nextpnr-himbaechel-xilinx")


def frames2bit() -> Tool:
    return _find("xc7frames2bit", "bitstreams", "xc7frames2bit")


def bitread() -> Tool:
    return _find("bitread", "bitstreams", "bitread")


def fasm2frames() -> Tool:
    return from_path("fasm2frames", "nothing", "we have our own", "fasm2frames")


def chip_database_arguments(router: Tool, fabric: str) -> list[str]:
    """An installed nextpnr finds its own. The private one would look in the system's folders."""
    root = private_root()
    if not Path(router.require()[0]).is_relative_to(root):
        return []
    return ["--chipdb", str(root / f"usr/share/nextpnr/himbaechel/xilinx/chipdb-{fabric}.bin")]


def database() -> Path:
    """The folder ``artix7`` of Project X-Ray's database."""
    if chosen := os.environ.get("XRAY_DATABASE_DIR"):
        folders = [Path(chosen).absolute()]
        remedy = f"XRAY_DATABASE_DIR names {chosen!r}, which has no folder artix7"
    else:
        program = shutil.which("xc7frames2bit")
        prefixes = [Path(program).resolve().parent.parent] if program else []
        prefixes += [Path("/usr"), private_root() / "usr"]
        folders = [prefix / "share/prjxray/database" for prefix in prefixes]
        remedy = f"{INSTALL}, or set XRAY_DATABASE_DIR"
    for folder in folders:
        if (folder / "artix7").is_dir():
            return folder / "artix7"
    raise ToolError(f"the X-Ray database is missing: {remedy}")


def version_warning() -> str | None:
    """What to tell the user if nextpnr is not the one whose faults the flow repairs."""
    found = nextpnr().version
    if found is None or re.search(
        rf"(?<![\d.]){re.escape(CHECKED_NEXTPNR)}(?![\d.]|-\d+-g)", found
    ):
        return None
    return f"the flow was checked with nextpnr {CHECKED_NEXTPNR}, not with this one: {found}"
