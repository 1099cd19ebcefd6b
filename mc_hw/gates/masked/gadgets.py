"""The only places in which the shares of a secret meet, or are made."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from weakref import WeakKeyDictionary

from amaranth import Format, Module, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.lib import data

from ...checks import check_range
from ..prim.logic import gate, named

# Attributes for the checks. A gadget's register has "number role share", and then any reason.
GADGET, FRESH = "mc_hw_gadget", "mc_hw_fresh"
OWN, HELD, CROSSING, REVEALING = "own", "held", "crossing", "revealing"
CONCEALING = "concealing"

_numbers: WeakKeyDictionary[Module, Iterator[int]] = WeakKeyDictionary()


class Shared(data.ArrayLayout):
    """The shape of a secret of ``width`` bits as two shares, ``x[0] ^ x[1]``.

    A port of this shape, or with such a field, tells the checks which wires are shares.
    """

    def __init__(self, width: int) -> None:
        check_range("width", width, 1)
        super().__init__(width, 2)

    def format(self, value: ValueLike, format_spec: str) -> Format:
        """Names the shares' wires as fields. Yosys crashes on ``x[0]`` beside a bit so called."""
        shares = data.View(self, value)
        return Format.Struct(value, {f"share{i}": Format("{}", shares[i]) for i in range(2)})


def _two_shares(name: str, shares: Sequence[Value]) -> list[Value]:
    values = [Value.cast(share) for share in shares]
    if isinstance(shares, Value) or len(values) != 2 or len(values[0]) != len(values[1]):
        raise ValueError(f"{name} must be two shares of one width, such as a signal of Shared")
    return values


def _registers(m: Module, name: str) -> Callable[..., Signal]:
    """Makes the registers of one gadget. They have no reset and no enable, and must stay apart."""
    number = next(_numbers.setdefault(m, count()))

    def register(role: str, share: int, value: Value, reason: str = "") -> Signal:
        attributes = {"keep": 1, GADGET: f"{number} {role} {share} {reason}".strip()}
        held = Signal(len(value), name=f"{name}_{role}{share}", reset_less=True, attrs=attributes)
        m.d.sync += held.eq(value)
        return held

    return register


def masked_product(
    m: Module,
    product: Callable[[Value, Value], Value],
    a: Sequence[Value],
    b: Sequence[Value],
    fresh: Value,
    name: str = "product",
) -> data.View:
    """The shares of ``product(a, b)``, a cycle later. ``product`` is bilinear, as AND is.

    ``fresh`` has a random bit for each of ``b`` and then for each of the result, new in every cycle
    and used nowhere else. The gadget cannot stall, and a loop through it needs one more register.
    It is a form of HPC3 (IACR ePrint 2022/507).

    Proofs: ``masked/product/*``, ``masking/*``.
    """
    a, b, register = _two_shares("a", a), _two_shares("b", b), _registers(m, name)
    r, t = fresh[: len(b[0])], fresh[len(b[0]) :]
    own = [product(a[i], b[i] ^ r) for i in range(2)]
    if len(fresh) != (needed := len(b[0]) + len(own[0])):
        raise ValueError(f"fresh must have {needed} bits, not {len(fresh)}")
    result = Signal(Shared(len(t)), name=name)
    for i in range(2):
        others = product(register(HELD, i, a[i]), register(CROSSING, i, b[1 - i] ^ r))
        m.d.comb += result[i].eq(register(OWN, i, own[i] ^ t) ^ others)
    return result


def unmask(m: Module, x: Sequence[Value], fresh: Value, when: ValueLike, reason: str) -> Value:
    """The secret itself in the cycle after ``when``, which is public, and otherwise zero.

    ``fresh`` is as wide as the secret. The checks list ``reason`` among their assumptions.

    Proofs: ``masked/unmask``, ``masking/*``.
    """
    shares, register = _two_shares("x", x), _registers(m, "unmask")
    if len(fresh) != len(shares[0]):
        raise ValueError(f"fresh must have {len(shares[0])} bits, not {len(fresh)}")
    if not reason.strip():
        raise ValueError("reason must say why the secret may be revealed")
    first, second = (register(REVEALING, i, gate(when, shares[i] ^ fresh), reason) for i in (0, 1))
    return named(m, first ^ second, "unmasked")


def conceal(m: Module, x: ValueLike, fresh: Value, when: ValueLike) -> data.View:
    """The shares of a plain secret in the cycle after ``when``, and otherwise those of zero.

    ``when`` is public, and ``fresh`` is as wide as the secret. Up to here, ``x`` is unprotected.

    Proofs: ``masked/conceal``, ``masking/*``.
    """
    plain, register = Value.cast(x).as_unsigned(), _registers(m, "conceal")
    if len(fresh) != len(plain):
        raise ValueError(f"fresh must have {len(plain)} bits, not {len(fresh)}")
    result = Signal(Shared(len(plain)), name="concealed")
    for i, share in enumerate([gate(when, plain) ^ fresh, fresh]):
        m.d.comb += result[i].eq(register(CONCEALING, i, share))
    return result
