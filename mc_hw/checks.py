"""Argument checks whose errors name the value and what is allowed."""

from collections.abc import Collection


def check_choice(name: str, value: object, allowed: Collection[object]) -> None:
    # `64.0 == 64` and `True == 1`, but neither is a usable size.
    if not any(type(value) is type(choice) and value == choice for choice in allowed):
        choices = "one of " * (len(allowed) > 1) + ", ".join(map(repr, allowed))
        raise ValueError(f"{name} must be {choices}, not {value!r}")


def check_type(name: str, value: object, kind: type, description: str) -> None:
    if not isinstance(value, kind):
        # Misplaced bytes may be a key.
        given = repr(value) if isinstance(value, str) else f"of type {type(value).__name__}"
        raise TypeError(f"{name} must be {description}, not {given}")


def check_range(name: str, value: object, low: int, high: int | None = None) -> None:
    if not isinstance(value, int) or isinstance(value, bool):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if value < low or (high is not None and value > high):
        bounds = f"at least {low}" if high is None else f"from {low} to {high}"
        raise ValueError(f"{name} must be {bounds}, not {value!r}")


def check_size(name: str, value: bytes, size: int) -> None:
    if len(value) != size:
        raise ValueError(f"{name} must have {size} bytes, not {len(value)}")
