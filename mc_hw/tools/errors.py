"""The error of an outside program."""


class ToolError(Exception):
    """An outside program is missing or has failed."""
