"""Front ends that connect a core to a processor or a serial port."""
