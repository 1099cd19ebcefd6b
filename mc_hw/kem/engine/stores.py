"""Where programs keep their data."""

from dataclasses import KW_ONLY, dataclass

from .units import FRAME_JOB, Sink, Source

_READ_JOB = ("address", *FRAME_JOB)


@dataclass(frozen=True)
class Store:
    """Somewhere to keep data, in words of ``word_bytes``. It is secret unless ``public``.

    In a ``chained`` store a reader never overtakes the writer, so it may start right behind it.
    With ``two_readers``, the second feeds the sponge, so hashing runs beside other work. A
    ``slotted`` store is an input of a component, which takes whole operands.
    """

    name: str
    _: KW_ONLY
    word_bytes: int = 1
    public: bool = False
    chained: bool = False
    two_readers: bool = False
    slotted: bool = False

    @property
    def writer(self) -> Sink:
        if self.slotted:
            return Sink(self.name, f"a {self.name} operand", job=("slot",), public=self.public)
        carries = f"bytes for the {self.name} store"
        return Sink(f"{self.name}_writer", carries, job=("address", "skew"), public=self.public)

    @property
    def reader(self) -> Source:
        carries = f"bytes of the {self.name} store"
        return Source(f"{self.name}_reader", carries, job=_READ_JOB, public=self.public)

    @property
    def hash_reader(self) -> Source:
        if not self.two_readers:
            return self.reader
        carries = f"bytes of the {self.name} store, to be hashed"
        return Source("hash_reader", carries, job=_READ_JOB, public=self.public)


@dataclass(frozen=True)
class Region:
    """``size`` bytes of a store. Slicing gives a part of them."""

    store: Store
    start: int
    size: int

    def __getitem__(self, part: slice) -> "Region":
        start, stop, _ = part.indices(self.size)
        return Region(self.store, self.start + start, stop - start)

    @property
    def words(self) -> range:
        word = self.store.word_bytes
        return range(self.start // word, (self.start + self.size - 1) // word + 1)

    def overlaps(self, other: "Region") -> bool:
        ours, theirs = self.words, other.words
        return self.store == other.store and ours.start < theirs.stop and theirs.start < ours.stop
