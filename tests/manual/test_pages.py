import subprocess
import sys

from support import ROOT


def test_generated_text_is_current():
    command = [sys.executable, "-m", "manual", "--check"]
    assert subprocess.check_output(command, cwd=ROOT, text=True) == "", "run `make docs`"
