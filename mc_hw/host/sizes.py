"""What the size of a wrong key or ciphertext says about it."""

from ..kem import frame_sizes
from ..spec import PARAMETER_SETS
from ..spec.catalog import Parameters
from ..spec.schemes import scheme_of

# Sets that other software speaks and this project does not.
_OTHER_REVISIONS = {
    "secret_key": dict.fromkeys((2321, 4602, 7333), "HQC v5.0")
    | dict.fromkeys((6452, 13568, 13892, 13908, 14080), "Classic McEliece before round 3"),
    "ciphertext": dict.fromkeys((4497, 9042, 14485), "HQC revision 2022-10-01")
    | dict.fromkeys((4481, 9026, 14469), "HQC revision 2021-06-06"),
}


def noun(kind: str) -> str:
    return kind.replace("_", " ")


def _identify(params: Parameters, kind: str, size: int) -> str | None:
    """What else has this size, the likeliest first."""
    known = [params, *sorted(PARAMETER_SETS.values(), key=lambda p: p.revision != params.revision)]
    sets = {f"{p.name} ({p.revision})": p.sizes for p in known}
    for each in known:
        for key_format in scheme_of(each).key_formats[1:]:
            sets[f"{each.name} in the {key_format} key format"] = frame_sizes(each, key_format)
    for label, sizes in sets.items():
        if getattr(sizes, kind) == size:
            return f"a {noun(kind)} of {label}"
    if revision := _OTHER_REVISIONS.get(kind, {}).get(size):
        return f"a {noun(kind)} of {revision}"
    for label, sizes in sets.items():
        for other in ("public_key", "ciphertext", "secret_key"):
            if getattr(sizes, other) == size:
                return f"a {noun(other)} of {label}"
    return None


def expectation(params: Parameters, kind: str, key_format: str = "standard") -> str:
    size = getattr(frame_sizes(params, key_format), kind)
    named = kind == "secret_key" and scheme_of(params).has_key_formats
    thing = f"{key_format} {noun(kind)}" if named else noun(kind)
    return f"a {thing} of {params.name} ({params.revision}) has {size} bytes"


def explain_size(params: Parameters, kind: str, size: int, key_format: str = "standard") -> str:
    """The end of a sentence about a ``kind`` of frame (a field of ``FrameSizes``) of wrong size."""
    if size == 0:
        cause = "is empty"
    elif other := _identify(params, kind, size):
        cause = f"has {size} bytes, the size of {other}"
    else:
        expected = getattr(frame_sizes(params, key_format), kind)
        cause = f"is {'truncated' if size < expected else 'too long'} at {size} bytes"
    return f"{cause}; {expectation(params, kind, key_format)}"
