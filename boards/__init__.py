"""Boards: their platforms, and the top that puts a core behind a serial port."""
