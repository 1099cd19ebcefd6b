import os
import subprocess
import sys

import pytest

from mc_hw.flow.xc7 import debian
from mc_hw.tools.cache import cached
from mc_hw.tools.errors import ToolError
from mc_hw.tools.seal import seal_of

DAMAGE = {
    "cut": lambda file, entry: os.truncate(file, 3),
    "emptied": lambda file, entry: os.truncate(file, 0),
    "zeroed": lambda file, entry: file.write_bytes(bytes(file.stat().st_size)),
    "gone": lambda file, entry: file.unlink(),
    "seal cut": lambda file, entry: os.truncate(seal_of(entry), 3),
    "seal gone": lambda file, entry: seal_of(entry).unlink(),
}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MC_HW_CACHE", str(tmp_path))


@pytest.mark.parametrize("inside", ["", "deep/file"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_made_again(damage, inside):
    made = []

    def make(folder):
        made.append(file := folder / "entry" / inside)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("contents")

    entry = cached("entry", [], make)
    assert cached("entry", [], make) == entry and len(made) == 1
    DAMAGE[damage](entry / inside, entry)
    assert (cached("entry", [], make) / inside).read_text() == "contents"
    assert len(made) == 2


def test_a_simulator_that_was_cut_short_runs_again(tmp_path):
    script = (
        "from mc_hw.gates import FieldMultiplier; from mc_hw.host import Bench;"
        "from mc_hw.spec import Field; bench = Bench(FieldMultiplier(Field(0x13)));"
        "bench.send('i', [0x23]); print(bench.wait('o')[0].payload)"
    )
    for _ in range(2):
        assert subprocess.check_output([sys.executable, "-c", script], text=True) == "6\n"
        (library,) = tmp_path.glob("*.so")
        os.truncate(library, library.stat().st_size // 3)


def test_damaged_board_tools_are_named():
    root = cached(*debian._ENTRY, lambda folder: (folder / "artix7").write_text("the tools"))
    assert debian.private_root() == root
    os.truncate(root, 5)
    with pytest.raises(ToolError, match="damaged; run `mc-hw doctor --install`"):
        debian.private_root()
