import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from mc_hw.flow import _tools

# As the real one, it compiles itself unless an earlier run has finished doing so.
MOCK_YOSYS = """
import pathlib, time
home = pathlib.Path({home!r})
if not (home / "compiled").exists():
    with (home / "compilations").open("a") as log:
        log.write("once ")
    time.sleep(0.3)
    (home / "compiled").touch()
"""


def test_parallel_first_runs_compile_yosys_once(tmp_path, monkeypatch):
    command = (sys.executable, "-c", MOCK_YOSYS.format(home=str(tmp_path)))
    mock = replace(_tools.yosys(), command=command)
    monkeypatch.setattr(_tools, "yosys", lambda: mock)
    monkeypatch.setenv("MC_HW_CACHE", str(tmp_path / "cache"))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: _tools.run_yosys(tmp_path, ""), range(3)))
    assert (tmp_path / "compilations").read_text() == "once "


def test_a_program_that_would_never_end_is_given_up(tmp_path):
    script = "import itertools\nfor n in itertools.count(): print(f'round {n};')"
    endless = replace(_tools.yosys(), command=(sys.executable, "-c", script))
    with pytest.raises(_tools.ToolError, match="stopped at 'round 250;'"):
        endless.run([], tmp_path, give_up_at="round 250;")
