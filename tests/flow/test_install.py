"""``doctor --install``, with stand-ins for apt and dpkg. `.ci/run` runs the real ones."""

import json
import os
from pathlib import Path

import pytest

from mc_hw.flow.xc7 import artix7, debian

APT = """#!/bin/sh
echo "$*" >> "$CALLS"
case "$*" in
  *--no-release-info*) echo '$(LABEL) stable file:/other/debian/'; echo "\\$(LABEL) main $MIRROR" ;;
  *update) /bin/cat sources.list >> "$CALLS"; [ -z "$OFFLINE" ] || { echo no route; exit 100; } ;;
  *--download-only*) : > archives/tools.deb ;;
esac
"""
DPKG = """#!/bin/sh
[ "$1" = -x ] || exit 0
/bin/mkdir -p "$3/usr/bin" "$3/usr/lib/aarch64-linux-gnu" "$3/usr/share/prjxray/database/artix7"
cd "$3/usr"
for program in $PROGRAMS; do : > bin/$program; done
printf '#!/bin/sh\\necho private\\n' > lib/aarch64-linux-gnu/ld-linux-aarch64.so.1
/bin/chmod +x lib/*/ld*
"""


def put(folder, name, text):
    (folder / name).write_text(text)
    (folder / name).chmod(0o755)


@pytest.fixture
def calls(tmp_path, monkeypatch):
    """A machine with nothing but apt, and the file that lists its calls."""
    for name, text in {"apt-get": APT, "dpkg-deb": DPKG, "keyring": ""}.items():
        put(tmp_path, name, text)
    monkeypatch.setattr(debian, "_KEYRING", tmp_path / "keyring")
    monkeypatch.delenv("XRAY_DATABASE_DIR", raising=False)
    for name, value in {
        "PATH": tmp_path,
        "MC_HW_CACHE": tmp_path / "a cache",
        "CALLS": tmp_path / "calls",
        "MIRROR": "file:/mirror/debian/",
        "PROGRAMS": " ".join(debian._PROGRAMS),
    }.items():
        monkeypatch.setenv(name, str(value))
    return tmp_path / "calls"


def test_the_tools_are_fetched_once_from_the_systems_mirror(run, calls, tmp_path):
    tools = json.loads(run("doctor --install --json").stdout)["tools"]
    assert {tool["name"]: tool["version"] for tool in tools}["nextpnr"] == "private"
    made = calls.read_text()
    assert f"deb [signed-by={tmp_path}/keyring] file:/mirror/debian/ forky main" in made
    run("doctor --install")
    assert calls.read_text() == made
    assert artix7.chip_database_arguments(artix7.nextpnr(), "xc7a50t")[1].endswith("50t.bin")

    put(tmp_path, "nextpnr-himbaechel-xilinx", "#!/bin/sh\necho own")
    assert artix7.nextpnr().version == "own"
    assert artix7.chip_database_arguments(artix7.nextpnr(), "xc7a50t") == []


def test_tools_on_path_need_no_download(run, calls, tmp_path, monkeypatch):
    for program in debian._PROGRAMS:
        put(tmp_path, program, "#!/bin/sh\necho own")
    monkeypatch.setenv("XRAY_DATABASE_DIR", str(tmp_path))
    (tmp_path / "artix7").mkdir()
    run("doctor --install")
    assert not calls.exists()


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("OFFLINE", "1", "no route\nCheck the network"),
        ("PROGRAMS", "bitread", "nextpnr-himbaechel-xilinx is missing"),
        ("MIRROR", "file:/ubuntu/", "name one with --mirror"),
        ("PATH", "", "apt-get is missing: only a system with apt"),
    ],
)
def test_a_failure_installs_nothing(run, calls, monkeypatch, variable, value, cause):
    monkeypatch.setenv(variable, value)
    assert cause in run("doctor --install", 2).output
    assert [path.suffix for path in Path(os.environ["MC_HW_CACHE"]).iterdir()] in ([], [".lock"])


def test_the_mirror_can_be_named(run, calls):
    assert "takes the URL" in run("doctor --install --mirror '[trusted=yes] file:/x'", 2).output
    assert "needs --install" in run("doctor --mirror file:/x", 2).output
    run("doctor --install --mirror file:/x")
    assert "] file:/x forky main" in calls.read_text()
