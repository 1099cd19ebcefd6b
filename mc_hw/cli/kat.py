"""``kat``: NIST's known-answer tests on the core."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from ..host import (
    CommandError,
    Driver,
    KnownAnswer,
    check_answer,
    format_rsp,
    known_answers,
    parse_rsp,
)
from ..host.digests import is_official, records_to_check
from ..host.kat import first_public_key_bytes
from ..kem import Op
from ..kem.choice import CoreChoice
from ..spec.catalog import Parameters
from ..text import as_text
from .common import BadInput, core_options, device_options, json_option, print_json, working
from .device import Target, open_target
from .files import read_limited

RSP_FILE_LIMIT = 512 << 20
# By the level at which they run, which is None on a core without levels.
_Records = dict[int | None, list[KnownAnswer]]


def _official(params: Parameters, count: int | None) -> list[KnownAnswer]:
    with working("Making the official records with the reference model"):
        answers = list(known_answers(params, records_to_check(params, count or 0)))
    if not is_official(params, format_rsp(params, answers)):
        raise click.ClickException("the reference model does not give the official known answers")
    return answers


def _from_file(choice: CoreChoice, path: Path) -> _Records:
    """A file is of one set, and so for the one level whose sizes its first record has."""
    contents = read_limited(path, RSP_FILE_LIMIT, "expected a known-answer file (.rsp)")
    try:
        text = as_text(contents)
        levels = {choice.at(level).sizes.public_key: level for level in choice.each_level}
        level = levels.get(first_public_key_bytes(text), choice.each_level[-1])
        return {level: parse_rsp(choice.at(level).params, text)}
    except ValueError as error:
        raise BadInput(f"{path}: {error}") from error


def _records(choice: CoreChoice, file: Path | None, count: int | None) -> _Records:
    if file is None:
        records = {level: _official(choice.at(level).params, count) for level in choice.each_level}
    else:
        records = _from_file(choice, file)
    fewest = min(map(len, records.values()))
    if count is not None and count > fewest:
        raise BadInput(f"--count is {count}, but there are only {fewest} records")
    return {level: answers[:count] for level, answers in records.items()}


def _failures(driver: Driver, answers: list[KnownAnswer]) -> Iterator[dict[str, Any]]:
    work = f"Known answers of {driver.device.params.name}"
    with working(work) as show:
        for done, answer in enumerate(answers):
            show(f"{work}: {done} of {len(answers)}")
            try:
                wrong = check_answer(driver, answer)
            except CommandError as error:
                wrong = [f"status ({error.status.name})"]
            if wrong:
                yield {"count": answer.count, "differs": wrong}


def _check(
    target: Target, level: int | None, answers: list[KnownAnswer], *, quiet: bool
) -> dict[str, Any]:
    title, failures = target.title, []
    if level is not None:
        target.driver.set_level(level)
        title += f", as {target.driver.device.params.name}"
    for failure in _failures(target.driver, answers):
        failures.append(failure)
        if not quiet:
            click.echo(f"count {failure['count']} differs in {', '.join(failure['differs'])}")
    passed = len(answers) - len(failures)
    if not quiet:
        click.echo(f"{title}: {passed} of {len(answers)} known answers match")
    return {"passed": passed, "failures": failures}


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

    With --levels, the official ones are run at each level, and FILE at the level of its set.
    """
    records = _records(choice, file, count)
    with open_target(choice, device, baud, choice.ops) as target:
        found = {level: _check(target, level, records[level], quiet=as_json) for level in records}
    passed = sum(each["passed"] for each in found.values())
    failures = [failure for each in found.values() for failure in each["failures"]]
    if as_json:
        source = "official" if file is None else str(file)
        total = {"passed": passed, "failures": failures, "by_level": choice.by_level(found)}
        print_json({**target.facts, "source": source, **total})
    if file is not None and not passed:
        click.echo(_likely_cause([each["differs"] for each in failures], choice), err=True)
    if failures:
        raise click.exceptions.Exit(1)
