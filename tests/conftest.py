import gc
import os
import shlex

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from mc_hw.cli import common, main

from support import NO_VECTORS

# At Python's default, a third of the time that elaboration takes goes to the garbage collector.
gc.set_threshold(100_000)

# The first example of a test compiles its simulator, and runs must be repeatable.
settings.register_profile(
    "hardware",
    deadline=None,
    derandomize=True,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("hardware")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _without_skips((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _without_skips((yield))


def _without_skips(report):
    """Under MC_HW_NO_SKIPS a skip fails, unless it is for want of the outside vectors."""
    if os.environ.get("MC_HW_NO_SKIPS") and report.skipped and not hasattr(report, "wasxfail"):
        *_, reason = report.longrepr
        if not reason.endswith(NO_VECTORS):
            report.outcome, report.longrepr = "failed", f"MC_HW_NO_SKIPS forbids this. {reason}"
    return report


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command line in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(common, "_SLOW_SECONDS", 10**6)  # the output must not depend on the clock

    def run(line, status=0):
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
