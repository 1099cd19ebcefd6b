"""The command group, and how errors become exit statuses."""

import warnings
from concurrent.futures import BrokenExecutor
from typing import Any

import click

from ..extras import MissingExtra
from ..flow import BuildError, FlowWarning, ToolError
from ..host import CommandError, SimulationError
from ..report.exercise import Disagreement
from .build import build
from .common import BadInput
from .demo import demo
from .doctor import doctor
from .faults import faults
from .kat import kat
from .kem import decap, encap, keygen
from .leakage import leakage
from .list import list_sets
from .prove import prove
from .report import report
from .verilog import verilog

_INTERRUPTED = 130  # as shells report it; Click's 1 would say that a check has failed


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("always", FlowWarning)
                warnings.showwarning = lambda text, *_: click.echo(f"Warning: {text}", err=True)
                return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("\nInterrupted", err=True)
            raise click.exceptions.Exit(_INTERRUPTED) from None
        except (ToolError, CommandError, MissingExtra) as error:
            raise BadInput(str(error)) from error
        except BrokenExecutor as error:
            raise BadInput("a worker process was killed, perhaps for want of memory") from error
        except (BuildError, Disagreement) as error:
            raise click.ClickException(str(error)) from error
        except SimulationError as error:
            raise click.ClickException(f"the simulated core failed: {error}") from error


@click.group(
    cls=_Commands,
    commands=[
        demo,
        list_sets,
        keygen,
        encap,
        decap,
        kat,
        verilog,
        report,
        prove,
        leakage,
        faults,
        build,
        doctor,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="mc-hw")
def main() -> None:
    """Post-quantum key encapsulation in hardware: simulate, check, export and measure the cores.

    SET is a parameter set, such as hqc-1 or mceliece348864f.
    The exit status is 0 on success, 1 if a check failed,
    and 2 for bad usage, bad input or a missing tool.
    """
