"""A private copy of Debian's Artix-7 tools, unpacked in the cache.

They need a newer C library than most systems have, so they bring their own and run through its
loader. Nothing outside the cache changes, and nothing needs root.
"""

import os
import platform
import re
from collections.abc import Callable
from pathlib import Path

from ...tools.cache import cache_path, cached
from ...tools.errors import ToolError
from ...tools.programs import Tool, from_path
from ...tools.seal import is_intact, seal_of

SUITE = "forky"
PACKAGES = ("nextpnr-himbaechel-xilinx", "prjxray", "prjxray-database")
_PROGRAMS = ("nextpnr-himbaechel-xilinx", "xc7frames2bit", "bitread")
_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
_ENTRY = "artix7", [SUITE, PACKAGES, platform.machine()]

# The system's settings still apply, for its proxy. Its hooks and its pins must not.
_SETTINGS = """
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Default-Release;
#clear APT::Architectures;
#clear Acquire::IndexTargets::deb::DEP-11;
Acquire::Languages "none";
Acquire::AllowInsecureRepositories "false";
APT::Get::AllowUnauthenticated "false";
APT::Update::Error-Mode "any";
"""
_PRIVATE_PATHS = {
    "Dir::Etc::sourcelist": "sources.list",
    "Dir::Etc::sourceparts": "empty",
    "Dir::Etc::preferences": "status",
    "Dir::Etc::preferencesparts": "empty",
    "Dir::State::lists": "lists",
    "Dir::State::status": "status",
    "Dir::State::extended_states": "extended_states",
    "Dir::Cache": ".",
    "Dir::Cache::archives": "archives",
}


def is_damaged() -> bool:
    """A copy without a seal stays in use: making it again would need the network."""
    root = cache_path(*_ENTRY)
    return root.exists() and seal_of(root).exists() and not is_intact(root)


def private_root() -> Path:
    """Where the packages are unpacked. It exists only once they all are."""
    root = cache_path(*_ENTRY)
    if is_damaged():
        raise ToolError(f"the cache's tools in {root} are damaged; run `mc-hw doctor --install`")
    return root


def private_tool(tool: Tool, root: Path, program: str) -> Tool:
    """``tool`` as a program of ``root`` on that root's libraries, if it is there."""
    loader = next(root.glob("usr/lib/*-linux-*/ld*.so.[0-9]"), None)
    path = root / "usr/bin" / program
    if loader is None or not path.exists():
        return tool
    # nextpnr has a Python of its own, which must not see ours.
    python = {"PYTHONHOME": str(root / "usr"), "PYTHONPATH": "", "PYTHONNOUSERSITE": "1"}
    return tool.at((str(loader), "--library-path", str(loader.parent), str(path)), python)


def _system_tool(program: str) -> Tool:
    remedy = (
        f"only a system with apt can fetch {', '.join(PACKAGES)} from Debian. Elsewhere, use a "
        f"Debian container, or build nextpnr and Project X-Ray, put {', '.join(_PROGRAMS)} on "
        "PATH, and set XRAY_DATABASE_DIR to the folder that holds the database's artix7"
    )
    tool = from_path(program, "installation", remedy, program)
    tool.require()
    return tool


def _configured_mirror(apt: Tool) -> str:
    """The Debian archive among apt's sources. Only fetched ones have a label to go by."""
    here = Path(os.sep)
    listed = ["indextargets", "--format", "$(LABEL) $(COMPONENT) $(REPO_URI)"]
    mirrors = re.findall(r"^Debian main (\S+)$", apt.run(listed, here), re.M) or re.findall(
        r" main (\S+/debian(?:\.list)?/?)$", apt.run([*listed, "--no-release-info"], here), re.M
    )
    if not mirrors:
        raise ToolError("apt has no Debian mirror among its sources; name one with --mirror URL")
    return mirrors[0]


def _download(apt: Tool, mirror: str, folder: Path, progress: Callable[[str], object]) -> None:
    for name in ("empty", "lists/partial", "archives/partial"):
        (folder / name).mkdir(parents=True)
    (folder / "status").touch()
    (folder / "apt.conf").write_text(_SETTINGS)
    (folder / "sources.list").write_text(f"deb [signed-by={_KEYRING}] {mirror} {SUITE} main\n")
    options = ["-qq", "-c", "apt.conf"]
    for option, name in _PRIVATE_PATHS.items():
        options += ["-o", f"{option}={folder / name}"]
    progress(f"Fetching the index of Debian {SUITE}")
    try:
        apt.run([*options, "update"], folder)
    except ToolError as error:
        raise ToolError(
            f"{error}\nCheck the network, or name another mirror with --mirror URL. "
            "If a key is missing, update the package debian-archive-keyring."
        ) from error
    progress(f"Fetching {', '.join(PACKAGES)}")
    apt.run([*options, "install", "--download-only", "--no-install-recommends", *PACKAGES], folder)


def install(mirror: str | None, progress: Callable[[str], object]) -> Path:
    """Fetch and unpack the packages unless the cache has them, and return their root."""
    if mirror is not None and not re.fullmatch(r"[a-z+]+:/[^\s#\[\]]+", mirror):
        raise ToolError("--mirror takes the URL of a Debian archive, the folder that holds dists/")

    def make(folder: Path) -> None:
        apt, dpkg = _system_tool("apt-get"), _system_tool("dpkg-deb")
        if not _KEYRING.exists():
            raise ToolError(f"{_KEYRING} is missing: install the package debian-archive-keyring")
        _download(apt, mirror or _configured_mirror(apt), folder, progress)
        progress("Unpacking")
        root = folder / _ENTRY[0]
        for package in sorted(folder.glob("archives/*.deb")):
            dpkg.run(["-x", str(package), str(root)], folder)
        for program in _PROGRAMS:
            remedy = f"the packages of Debian {SUITE} no longer have it"
            tool = Tool(name=program, purpose="", remedy=remedy, command=None, version=None)
            private_tool(tool, root, program).run(["--version"], folder)

    return cached(*_ENTRY, make)
