"""A core behind a serial port: the UART, packets and the link."""

__all__: list[str] = []
