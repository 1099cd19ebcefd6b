"""What may be skipped in a run that must leave nothing out, such as that of `.ci/run`."""

import os
import re
import subprocess
import sys

from support import ROOT

TESTS = """
import pytest, support

def test_hqc_vectors(): support.vectors("hqc-1", "kem")
def test_mceliece_vectors(): support.mceliece_vectors("mceliece348864")
def test_program(): support.need_program("no-such-program")
@pytest.mark.skip
def test_marked(): pass
"""


def test_only_the_outside_vectors_may_be_missing(tmp_path):
    (tmp_path / "test_some.py").write_text(TESTS)
    (tmp_path / "test_module.py").write_text("import pytest; pytest.importorskip('no_such_module')")
    options = ["-v", "-p", "conftest", "--continue-on-collection-errors"]
    settings = {
        "MC_HW_NO_SKIPS": "1",
        "MC_HW_VECTORS": str(tmp_path / "absent"),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONPATH": str(ROOT / "tests"),
    }
    output = subprocess.run(
        [sys.executable, "-m", "pytest", *options],
        cwd=tmp_path,
        env=os.environ | settings,
        stdout=subprocess.PIPE,
        text=True,
    ).stdout
    assert dict(re.findall(r"::test_(\w+) ([A-Z]+)", output)) == {
        "hqc_vectors": "SKIPPED",
        "mceliece_vectors": "SKIPPED",
        "program": "FAILED",
        "marked": "ERROR",
    }
    assert "ERROR test_module.py" in output
