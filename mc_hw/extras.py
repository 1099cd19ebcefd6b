"""Libraries that only some users need."""

from importlib import import_module
from types import ModuleType


class MissingExtra(ImportError):
    """A library is not installed. The message says how to get it."""


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtra(f"{error.name} is missing: run `pip install 'mc-hw[{extra}]'`") from None
