import shlex

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from mc_hw.cli import common, main

# The first example of a test compiles its simulator, and runs must be repeatable.
settings.register_profile(
    "hardware",
    deadline=None,
    derandomize=True,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("hardware")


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
