"""``kat``: NIST's known-answer tests on the core."""

from pathlib import Path
from typing import Any

import click

from ..host import CommandError, KnownAnswer, check_answer, format_rsp, known_answers, parse_rsp
from ..host.digests import is_official, records_to_check
from ..kem import Op
from ..kem.choice import CoreChoice
from ..spec.catalog import Parameters
from ..text import as_text
from .common import BadInput, core_options, device_options, json_option, print_json, working
from .device import open_target
from .files import read_limited

RSP_FILE_LIMIT = 512 << 20


def _official(params: Parameters, count: int | None) -> list[KnownAnswer]:
    with working("Making the official records with the reference model"):
        answers = list(known_answers(params, records_to_check(params, count or 0)))
    if not is_official(params, format_rsp(params, answers)):
        raise click.ClickException("the reference model does not give the official known answers")
    return answers


def _from_file(params: Parameters, path: Path) -> list[KnownAnswer]:
    contents = read_limited(path, RSP_FILE_LIMIT, "expected a known-answer file (.rsp)")
    try:
        return parse_rsp(params, as_text(contents))
    except ValueError as error:
        raise BadInput(f"{path}: {error}") from error


def _likely_cause(differences: list[list[str]], choice: CoreChoice) -> str:
    """Of a file in which no record matches."""
    generator = "the file's library expands `seed` with another generator than the official one"
    revision = f"the file is of another revision than {choice.params.revision}"
    if Op.DECAP not in choice.ops:
        return f"Perhaps {generator}, or {revision}."
    if all(set(wrong) <= {"pk", "sk", "ct", "ss"} for wrong in differences):
        return f"In each record sk, ct and ss agree: the core gets ss from them. So {generator}."
    return f"The core does not get ss from the file's sk and ct either. Perhaps {revision}."


@click.command()
@core_options()
@click.argument("file", required=False, type=click.Path(path_type=Path, readable=False))
@click.option("--count", type=click.IntRange(min=1), metavar="N", help="Run only the first N.")
@device_options
@json_option
def kat(
    choice: CoreChoice, file: Path | None, count: int | None, device: str, baud: int, as_json: bool
) -> None:
    """Check the core against known answers.

    These are the records of FILE, in NIST's .rsp format. Without it they are the official ones,
    made again by the reference model and checked against the official file's SHA-256.
    """
    answers = _official(choice.params, count) if file is None else _from_file(choice.params, file)
    if count is not None and count > len(answers):
        raise BadInput(f"--count is {count}, but there are only {len(answers)} records")
    answers = answers[:count]
    failures: list[dict[str, Any]] = []
    with open_target(choice, device, baud, choice.ops) as target, working("Known answers") as show:
        for done, answer in enumerate(answers):
            show(f"Known answers: {done} of {len(answers)}")
            try:
                wrong = check_answer(target.driver, answer)
            except CommandError as error:
                wrong = [f"status ({error.status.name})"]
            if wrong:
                failures.append({"count": answer.count, "differs": wrong})
                if not as_json:
                    click.echo(f"count {answer.count} differs in {', '.join(wrong)}")
    passed = len(answers) - len(failures)
    if as_json:
        source = "official" if file is None else str(file)
        print_json({**target.facts, "source": source, "passed": passed, "failures": failures})
    else:
        click.echo(f"{target.title}: {passed} of {len(answers)} known answers match")
    if file is not None and not passed:
        click.echo(_likely_cause([each["differs"] for each in failures], choice), err=True)
    if failures:
        raise click.exceptions.Exit(1)
