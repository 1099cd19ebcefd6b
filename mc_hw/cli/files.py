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
from ..text import as_text, read_at_most
from .common import BadInput

FRAME_FILE_LIMIT = 8 << 20
_STANDARD_STREAMS = {"/dev/stdout": 1, "/dev/stderr": 2}


def read_limited(path: Path, limit: int, expected: str) -> bytes:
    try:
        contents = read_at_most(path, limit)
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}; {expected}") from error
    if contents is None:
        raise BadInput(f"{path} is too long, at over {limit >> 20} MiB; {expected}")
    return contents


def _is_der(contents: bytes) -> bool:
    """Whether it is one sequence of ASN.1, whose length takes from one to four bytes."""
    headers = {b"\x30": 1, b"\x30\x81": 1, b"\x30\x82": 2, b"\x30\x83": 3}
    return any(
        contents.startswith(start)
        and int.from_bytes(contents[len(start) :][:size]) == len(contents) - len(start) - size > 0
        for start, size in headers.items()
    )


def _refuse_wrapped(path: Path, contents: bytes, expected: str) -> None:
    """OpenSSL's providers wrap keys, each with identifiers and a layout of its own."""
    if (is_pem := "-----BEGIN " in as_text(contents)) or _is_der(contents):
        wrapping = "PEM" if is_pem else "DER"
        raise BadInput(f"{path} is wrapped in {wrapping}, so take out the raw bytes; {expected}")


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
            _refuse_wrapped(path, bytes.fromhex(digits), expected)
            cause = explain_size(params, kind, len(digits) // 2, choice.key_format)
            raise BadInput(f"{path}, as hex text, {cause}")
        return bytes.fromhex(digits)
    if len(contents) == size:
        return contents
    _refuse_wrapped(path, contents, expected)
    if re.fullmatch(r"[ -~\s]{16,}", text, re.ASCII):
        raise BadInput(f"{path} is text, but not plain hex; {expected}")
    raise BadInput(f"{path} {explain_size(params, kind, len(contents), choice.key_format)}")


@dataclass(frozen=True)
class Output:
    path: Path
    secret: bool = False

    @property
    def descriptor(self) -> int | None:
        """That of a name such as ``/dev/stdout``. The shell has opened it, perhaps to append."""
        name = os.path.abspath(self.path)  # noqa: PTH100 (resolving would lead to the file)
        numbered = re.fullmatch(r"/(?:dev|proc/self)/fd/(\d{1,9})", name)
        return int(numbered[1]) if numbered else _STANDARD_STREAMS.get(name)

    @property
    def is_stream(self) -> bool:
        """A descriptor, a pipe or a device, which is written to and never replaced."""
        special = self.path.exists() and not (self.path.is_file() or self.path.is_dir())
        return special or self.descriptor is not None

    def write_stream(self, data: bytes) -> None:
        descriptor = self.descriptor
        with open(self.path if descriptor is None else os.dup(descriptor), "wb") as stream:  # noqa: PTH123
            stream.write(data)


def check_outputs(outputs: Sequence[Output], *, inputs: Iterable[Path] = (), force: bool) -> None:
    """Refuse, before the work starts, what could not be written or would destroy something."""
    taken = {os.path.realpath(path) for path in inputs}
    redirected = {os.path.realpath(o.path) for o in outputs if o.descriptor is not None}
    for output in outputs:
        path, real = output.path, Path(os.path.realpath(output.path))
        try:
            if output.is_stream and not (real.is_file() and str(real) in taken):
                continue
            if str(real) in taken | redirected:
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
                    output.write_stream(data)
                    continue
                target = Path(os.path.realpath(output.path))
                draft = target.with_name(f".mc-hw-{secrets.token_hex(8)}")
                flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
                cleanup.callback(draft.unlink, missing_ok=True)
                with os.fdopen(
                    os.open(draft, flags, 0o600 if output.secret else 0o666), "wb"
                ) as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                drafts.append((output, draft, target))
            try:
                for output, draft, target in drafts:  # noqa: B007 (the error names the output)
                    draft.replace(target)
            except KeyboardInterrupt:
                # Stopping here could leave a new public key beside an old secret one.
                for _, draft, target in drafts:
                    if draft.exists():
                        draft.replace(target)
                raise
        except OSError as error:
            raise BadInput(f"cannot write {output.path}: {error.strerror}") from error
