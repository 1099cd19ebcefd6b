"""The simulator's cache must never answer with other hardware than the source describes."""

import shutil
import sys
from pathlib import Path

import pytest
from amaranth import Fragment

import mc_hw
from mc_hw.host import Driver
from mc_hw.kem import Op
from mc_hw.kem.hqc.v5 import V5Programs
from mc_hw.mutants import Mutant
from mc_hw.sim import model
from mc_hw.tools.cache import source_digest

from support import toy_core, toy_simulator

PACKAGE = Path(mc_hw.__file__).parent


def files_run_by(action):
    files = set()
    sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
    try:
        action()
    finally:
        sys.setprofile(None)
    return {Path(file).relative_to(PACKAGE) for file in files if file.startswith(f"{PACKAGE}/")}


def test_a_change_to_any_file_of_the_hardware_changes_the_key(tmp_path):
    shutil.copytree(PACKAGE, tmp_path, dirs_exist_ok=True)
    hardware = {
        file for file in files_run_by(lambda: Fragment.get(toy_core(), None)) if file.parent.name
    }
    hardware |= {f.relative_to(PACKAGE) for f in PACKAGE.glob("gates/**/*.py")}
    assert len(hardware) > 50
    keys = {source_digest(tmp_path, model._HARDWARE_SOURCES)}
    for file in hardware:
        (tmp_path / file).write_text("changed")
        keys.add(source_digest(tmp_path, model._HARDWARE_SOURCES))
    assert len(keys) == 1 + len(hardware)


def test_a_pattern_that_matches_nothing_is_an_error():
    with pytest.raises(FileNotFoundError, match="matches moved/"):
        source_digest(PACKAGE, ["gates/**/*.py", "moved/*.py"])


def test_a_planted_mutant_is_simulated_and_leaves_the_cache_clean():
    def public_key():
        return Driver(toy_simulator(ops={Op.KEYGEN})).keygen(bytes(32))[0]

    sound = public_key()
    with Mutant(V5Programs._expand, "domain=DOMAIN_I", "domain=DOMAIN_J").planted():
        assert public_key() != sound
    assert public_key() == sound
