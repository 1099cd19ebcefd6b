"""The project as a user meets it: the examples, the manual's code, and the wheel."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import public_interface
from support import ROOT, cases, source_files

EXAMPLES = sorted(path.stem for path in (ROOT / "examples").glob("*.py"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def python(*arguments, cwd, **environment):
    return subprocess.check_output(
        [sys.executable, "-W", "error", *arguments],
        cwd=cwd,
        env=os.environ | environment,
        text=True,
    )


@pytest.mark.parametrize("example", cases(EXAMPLES, quick=set(EXAMPLES) - {"codesign"}))
def test_example(example, tmp_path):
    assert python(ROOT / f"examples/{example}.py", cwd=tmp_path).strip()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_page_has_working_code_and_links(page, tmp_path):
    text = page.read_text()
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", text):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
    code = "\n".join(re.findall(r"```python\n(.*?)```", text, re.S))
    python("-W", "ignore", "-c", code, cwd=tmp_path)


def test_the_public_interface_is_the_recorded_one():
    recorded = public_interface.recorded() - public_interface.recorded("JSON ")
    public_interface.assert_same(recorded, public_interface.listing())


def test_some_test_checks_each_recorded_case_of_json():
    tests = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("tests/**/test_*.py"))
    cases = {line.partition(":")[0] for line in public_interface.recorded("JSON ")}
    assert cases == {f"JSON {case}" for case in re.findall(r'checked_json\(\s*"(.*?)"', tests)}


def test_wheel_works_away_from_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
    python("-W", "ignore", "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, cwd=source)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
        shipped = {Path(name) for name in wheel.namelist() if name.startswith("mc_hw/")}
    assert shipped == source_files().keys(), "list each package and kind of file in pyproject.toml"
    assert sorted(path.name.partition("-")[0] for path in site.iterdir()) == ["mc_hw", "mc_hw"]
    assert (site / "mc_hw/py.typed").exists()
    installed = {"cwd": tmp_path, "PYTHONPATH": str(site)}
    assert python("-c", "import mc_hw; print(mc_hw.__file__)", **installed).startswith(str(site))
    assert python("-m", "mc_hw", "demo", **installed).count("agrees") == 5
    assert "1 of 1 proofs passed" in python("-m", "mc_hw", "prove", "field/arithmetic", **installed)
