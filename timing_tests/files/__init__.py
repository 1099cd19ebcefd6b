"""The formats of files with measurements."""
