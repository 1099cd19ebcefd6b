"""Keys and ciphertexts on disk."""

import os
import re
import secrets
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from ..host.sizes import expectation, explain_size
from ..kem.choice import CoreChoice
from ..text import as_text
from .common import BadInput

FRAME_FILE_LIMIT = 8 << 20


def read_limited(path: Path, limit: int, expected: str) -> bytes:
    try:
        with path.open("rb") as file:
            contents = file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}; {expected}") from error
    if len(contents) > limit:
        raise BadInput(f"{path} is too long, at over {limit >> 20} MiB; {expected}")
    return contents


def read_frame(path: Path, choice: CoreChoice, kind: str) -> bytes:
    """A frame from a file of raw bytes or hex text. ``kind`` is a field of ``FrameSizes``."""
    params, size = choice.params, getattr(choice.sizes, kind)
    expected = expectation(params, kind, choice.key_format)
    contents = read_limited(path, FRAME_FILE_LIMIT, expected)
    text = as_text(contents).strip()
    digits = re.sub(r"0[xX]|[\s:,]", "", text)
    # Raw bytes are as good as never all hex digits, so half a key in hex is not taken for a key.
    if re.fullmatch(r"[0-9a-fA-F]+", digits) and text.isascii():
        if len(digits) % 2:
            raise BadInput(f"{path} is hex text with an odd digit count; {expected}")
        if len(digits) != 2 * size:
            cause = explain_size(params, kind, len(digits) // 2, choice.key_format)
            raise BadInput(f"{path}, as hex text, {cause}")
        return bytes.fromhex(digits)
    if len(contents) == size:
        return contents
    if re.fullmatch(r"[ -~\s]{16,}", text, re.ASCII):
        raise BadInput(f"{path} is text, but not plain hex; {expected}")
    raise BadInput(f"{path} {explain_size(params, kind, len(contents), choice.key_format)}")


@dataclass(frozen=True)
class Output:
    path: Path
    secret: bool = False

    @property
    def is_stream(self) -> bool:
        """A pipe or a device, which is written to and never replaced."""
        return self.path.exists() and not (self.path.is_file() or self.path.is_dir())


def check_outputs(outputs: Sequence[Output], *, inputs: Iterable[Path] = (), force: bool) -> None:
    """Refuse, before the work starts, what could not be written or would destroy something."""
    taken = {os.path.realpath(path) for path in inputs}
    for output in outputs:
        path, real = output.path, Path(os.path.realpath(output.path))
        try:
            if output.is_stream:
                continue
            if str(real) in taken:
                raise BadInput(f"{path} is named twice; each file needs its own name")
            if real.is_dir():
                raise BadInput(f"cannot write {path}: it is a folder")
            if not real.parent.is_dir():
                raise BadInput(f"cannot write {path}: there is no folder {real.parent}")
            if real.exists() and not force:
                raise BadInput(f"{path} exists; use --force to overwrite it")
        except OSError as error:
            raise BadInput(f"cannot write {path}: {error.strerror}") from error
        taken.add(str(real))


def write_outputs(outputs: Sequence[Output], contents: Sequence[bytes], *, force: bool) -> None:
    """Write all of the files or none: each gets its name only when all are complete."""
    check_outputs(outputs, force=force)
    with ExitStack() as cleanup:
        drafts = []
        try:
            for output, data in zip(outputs, contents, strict=True):
                if output.is_stream:
                    output.path.write_bytes(data)
                    continue
                target = Path(os.path.realpath(output.path))
                draft = target.with_name(f".mc-hw-{secrets.token_hex(8)}")
                flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
                with os.fdopen(
                    os.open(draft, flags, 0o600 if output.secret else 0o666), "wb"
                ) as file:
                    cleanup.callback(draft.unlink, missing_ok=True)
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                drafts.append((output, draft, target))
            for output, draft, target in drafts:  # noqa: B007 (the error names the output)
                draft.replace(target)
        except OSError as error:
            raise BadInput(f"cannot write {output.path}: {error.strerror}") from error
