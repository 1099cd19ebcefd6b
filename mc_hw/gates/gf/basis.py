"""Field elements in another basis, in which some constants are cheap to multiply by."""

from collections.abc import Sequence

from amaranth import Value

from . import arithmetic as gf


class Basis:
    """Bit b of an element's coordinates stands for ``elements[b]``."""

    def __init__(self, constants: gf.Constants, elements: Sequence[int]) -> None:
        self._constants, self._elements = constants, elements
        span = [0]
        for element in elements:
            span += [element ^ each for each in span]
        self.coordinates = {element: number for number, element in enumerate(span)}

    def enter(self, element: Value) -> Value:
        bits = len(self._elements)
        return gf.combine(element, [self.coordinates[1 << bit] for bit in range(bits)], bits)

    def leave(self, coordinates: Value) -> Value:
        return gf.combine(coordinates, self._elements, len(self._elements))

    def scale(self, planes: gf.Planes, exponents: Sequence[int]) -> gf.Planes:
        """Each element of a vector times its own power of the generator."""
        constants = self._constants
        factors = map(constants.power, exponents)
        images = [[constants.times(f, element) for element in self._elements] for f in factors]
        return gf.transform(planes, [[self.coordinates[each] for each in row] for row in images])
