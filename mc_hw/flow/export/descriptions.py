"""The register map for other tools: SystemRDL and CMSIS-SVD."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from xml.etree import ElementTree

from ...bus.levels import sets_of
from ...bus.mmio import register_map as registers
from ...bus.mmio.ports import SidePorts
from ...bus.mmio.register_map import WORD_BITS, WORD_BYTES, Field, Register
from ...kem import KEM

_SVD_ACCESS = {"r": "read-only", "w": "write-only", "rw": "read-write"}


@dataclass(frozen=True)
class _Entry:
    """A register that this core has. ``reset`` is unknown for the windows that are read."""

    register: Register
    reset: int | None

    @property
    def pops(self) -> bool:
        return self.reset is None

    @property
    def fields(self) -> tuple[Field, ...]:
        if self.register is registers.IRQ_ENABLE:
            return tuple(Field(f.name, f.low, f"{f.name} raises `irq`") for f in registers.EVENTS)
        return self.register.fields or (Field("VALUE", 0, self.register.meaning, WORD_BITS),)

    def access(self, field: Field) -> str:
        if self.register is registers.STATUS and not self.clears(field):
            return "r"
        return self.register.access

    def clears(self, field: Field) -> bool:
        return self.register is registers.STATUS and field.name in registers.CLEARED_FLAGS


def _entries(core: KEM, ports: SidePorts) -> Iterator[_Entry]:
    """The words of a name are registers of their own, since each has its value."""
    words = registers.identity_words(core, ports)
    for r in registers.IDENTITY:
        for n in range(r.words):
            name, offset = r.name + f"_{n}" * (r.words > 1), r.offset + WORD_BYTES * n
            yield _Entry(Register(name, offset, "r", r.meaning, r.fields), next(words))
    wiping = registers.STATUS.pack(BUSY=1, RESULT=registers.RESULTS["WIPED"])
    for r in registers.REGISTERS:
        if r not in registers.IDENTITY and r not in registers.WINDOWS.values():
            yield _Entry(r, wiping if r is registers.STATUS else 0)
    for r in (registers.WINDOWS[name] for name in ports.windows(core)):
        yield _Entry(r, None if r.access == "r" else 0)


def _summary(core: KEM) -> str:
    return f"{core.params.name} key encapsulation, revision {core.params.revision}"


def _rdl_field(entry: _Entry, field: Field, *, has_levels: bool) -> str:
    access = entry.access(field)
    is_fixed = entry.register.offset < registers.COMMAND.offset and not has_levels
    hardware = "na" if is_fixed else "w" if access == "r" or entry.clears(field) else "r"
    properties = [f"desc = {json.dumps(field.meaning)}", f"sw = {access}", f"hw = {hardware}"]
    properties += ["onwrite = woclr", "precedence = hw"] * entry.clears(field)
    properties += ["onread = ruser"] * entry.pops
    place = f"[{field.low + field.bits - 1}:{field.low}]"
    reset = "" if entry.reset is None else f" = {(entry.reset & field.mask) >> field.low:#x}"
    return f"    field {{ {'; '.join(properties)}; }} {field.name}{place}{reset};"


def system_rdl(core: KEM, name: str, ports: SidePorts) -> str:
    # The backslash lets a name be one of SystemRDL's keywords.
    lines = [f"addrmap \\{name} {{", f"  desc = {json.dumps(_summary(core))};"]
    for entry in _entries(core, ports):
        r = entry.register
        lines += ["", "  reg {", f"    desc = {json.dumps(r.meaning)};"]
        lines += [_rdl_field(entry, f, has_levels=len(sets_of(core)) > 1) for f in entry.fields]
        instance = f"external {r.name}[{r.words}]" if r.words > 1 else r.name
        lines.append(f"  }} {instance} @ {r.offset:#05x}{f' += {WORD_BYTES}' * (r.words > 1)};")
    return "\n".join([*lines, "};\n"])


def _add(parent: ElementTree.Element, tag: str, **children: object) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag) if tag else parent
    for child, value in children.items():
        if value is not None:
            ElementTree.SubElement(element, child).text = str(value)
    return element


def _svd_register(parent: ElementTree.Element, entry: _Entry) -> None:
    r, is_array = entry.register, entry.register.words > 1
    element = _add(
        parent,
        "register",
        **({"dim": r.words, "dimIncrement": WORD_BYTES} if is_array else {}),
        name=r.name + "[%s]" * is_array,
        description=r.meaning,
        addressOffset=f"{r.offset:#05x}",
        access=_SVD_ACCESS[r.access],
        resetValue=f"{entry.reset or 0:#010x}",
        resetMask=0 if entry.pops else None,
        readAction="modifyExternal" if entry.pops else None,  # so a debugger leaves it alone
    )
    fields = _add(element, "fields")
    for field in entry.fields:
        _add(
            fields,
            "field",
            name=field.name,
            description=field.meaning,
            bitOffset=field.low,
            bitWidth=field.bits,
            access=_SVD_ACCESS[entry.access(field)],
            modifiedWriteValues="oneToClear" if entry.clears(field) else None,
        )


def cmsis_svd(core: KEM, name: str, ports: SidePorts, heading: str) -> str:
    """The peripheral is at address 0."""
    device = ElementTree.Element("device", schemaVersion="1.1")
    device.append(ElementTree.Comment(f"\n{heading}"))
    _add(device, "", name=name, version=metadata.version("mc-hw"), description=_summary(core))
    _add(device, "", addressUnitBits=8, width=WORD_BITS, size=WORD_BITS, resetMask="0xffffffff")
    peripherals = _add(device, "peripherals")
    peripheral = _add(
        peripherals, "peripheral", name=name.upper(), description=_summary(core), baseAddress=0
    )
    size = f"{1 << registers.ADDRESS_BITS:#x}"
    _add(peripheral, "addressBlock", offset=0, size=size, usage="registers")
    listed = _add(peripheral, "registers")
    for entry in _entries(core, ports):
        _svd_register(listed, entry)
    ElementTree.indent(device)
    return ElementTree.tostring(device, encoding="utf-8", xml_declaration=True).decode() + "\n"
