"""What a build raises and warns with."""


class BuildError(Exception):
    """A design does not fit its FPGA, misses its clock, or gives no sound bitstream."""


class FlowWarning(UserWarning):
    """A result was made, but with less assurance than usual."""
