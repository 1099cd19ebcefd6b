"""Measures the figures of the manual. Each run leaves one record, in ``records/``."""
