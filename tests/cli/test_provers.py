"""The provers are optional: pip brings them where they have wheels, for `prove` alone."""

import json
import os
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from mc_hw.tools import programs

from support import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
WITH_A_TOY = """
from mc_hw.cli import common, main
from support import TOY

real = common.parameter_set
common.parameter_set = lambda name: TOY if name == "toy" else real(name)
main()
"""


def wanted(requirements, system, machine, python, implementation="cpython"):
    """The versions that pip may take of each package."""
    environment = {
        "sys_platform": system,
        "platform_machine": machine,
        "python_version": python,
        "implementation_name": implementation,
    }
    versions = {}
    for each in map(Requirement, requirements):
        if each.marker is None or each.marker.evaluate(environment):
            versions[each.name] = each.specifier & versions.get(each.name, "")
    return versions


@pytest.mark.parametrize("python", ["3.11", "3.14", "3.15", "3.16"])
@pytest.mark.parametrize(
    ("system", "machine", "has_pyosys", "newest_z3"),
    [
        ("linux", "x86_64", True, "5.5.0.0"),
        ("linux", "aarch64", True, "4.13.0.0"),
        ("darwin", "arm64", True, "4.13.0.0"),
        ("darwin", "x86_64", True, "4.13.0.0"),
        ("win32", "AMD64", False, "5.5.0.0"),
        ("linux", "armv7l", False, None),
        ("linux", "riscv64", False, None),
        ("freebsd14", "amd64", False, None),
    ],
)
def test_pip_asks_only_for_wheels_that_exist(system, machine, python, has_pyosys, newest_z3):
    default = wanted(PROJECT["dependencies"], system, machine, python)
    assert ("pyosys" in default) == (has_pyosys and python in ("3.11", "3.14"))
    releases = ["4.13.0.0", "4.13.1.0", "5.5.0.0", "5.6.0.0"]
    allowed = default["z3-solver"].filter(releases) if "z3-solver" in default else []
    assert max(allowed, default=None) == newest_z3
    assert ("49.0.0" in default["cryptography"]) == ((system, machine) != ("darwin", "x86_64"))
    on_pypy = wanted(PROJECT["dependencies"], system, machine, python, "pypy")
    assert not {"pyosys", "python-sat"} & on_pypy.keys()
    forced = wanted(PROJECT["optional-dependencies"]["prove"], system, machine, python)
    assert set(forced) == {"pyosys", "python-sat", "z3-solver"}


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """Runs a command line in a Python that has all our packages but the provers."""
    folder = tmp_path_factory.mktemp("bare")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if not entry.name.startswith(("pyosys", "pysat", "z3")):
            (site / entry.name).symlink_to(entry)
    environment = os.environ | {"PATH": str(folder / "bin"), "PYTHONPATH": str(ROOT / "tests")}
    environment.pop("MC_HW_ABC", None)
    programs.prepared_yosys()

    def run(line, status=0):
        command = [folder / "bin/python", "-c", WITH_A_TOY, *line.split()]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


def test_the_other_commands_need_no_prover(bare):
    assert bare("demo toy --profile small").count("agrees") == 5
    assert "endmodule" in bare("verilog toy --profile small --ops keygen -o -")
    assert "hqc-1" in bare("list")


def test_doctor_and_prove_say_how_to_get_the_provers(bare):
    tools = {tool["name"]: tool for tool in json.loads(bare("doctor --json"))["tools"]}
    error = bare("prove field/arithmetic", 2)
    for name, hint in [("ABC", "conda-forge yosys"), ("Z3", "apt install z3")]:
        assert not tools[name]["found"]
        assert hint in tools[name]["remedy"]
        assert f"{name} is missing: {tools[name]['remedy']}" in error


def test_a_z3_that_does_not_start_gives_way_to_the_systems(tmp_path, monkeypatch):
    for name, text in [("pip", "GLIBC_2.34 not found"), ("system", "Z3 version 4.8.12")]:
        (tmp_path / name).mkdir()
        (tmp_path / name / "z3").write_text(f"#!/bin/sh\necho {text}\n")
        (tmp_path / name / "z3").chmod(0o755)
    monkeypatch.setattr(sysconfig, "get_path", lambda _: str(tmp_path / "pip"))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert programs.z3().command is None
    monkeypatch.setenv("PATH", str(tmp_path / "system"))
    assert programs.z3().command == (str(tmp_path / "system/z3"),)
