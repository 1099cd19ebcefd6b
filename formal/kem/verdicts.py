"""How a proof about a whole core fails."""


class Refuted(Exception):
    """A claim was not shown. The message names the signals or memories at fault."""
