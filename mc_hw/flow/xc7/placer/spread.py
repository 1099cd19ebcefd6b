"""Global placement: nets pull units together, and units that need the same resource repel.

The repulsion is that of electric charges, after Lu et al., "ePlace" (2015).
"""

import numpy as np
from scipy import fft, ndimage, optimize

from .design import Design
from .fabric import COLUMN_PITCH, Fabric, Floats, Site
from .units import Kind

_BIN = np.array([[COLUMN_PITCH], [2]], np.float32)
_GROWTH = 1.02
_OVERFLOW = 0.06
_MAX_STEPS = 1200
_DENSITY = 0.8  # of the LUTs, where the part has room: it leaves the router a choice
_WIRE_LIMIT = 75  # the density of wires above which the router makes long detours
_MOST_SWELLING = 1.5


class _Resource:
    """``capacity`` at each site, of which each unit takes its ``area``. Fillers take the rest."""

    def __init__(
        self, fabric: Fabric, capacity: Floats, area: Floats, density: float, blur: float
    ) -> None:
        self.members = np.flatnonzero(area)
        self._needs = area[self.members]
        density = max(density, 1.02 * area.sum() / capacity.sum())
        fillers = int(density * capacity.sum() - area.sum())
        self._area = np.concatenate([area[self.members], np.ones(fillers)]).astype(np.float32)
        self._shape = fabric.shape[0] + 1, fabric.shape[1] // 2 + 2
        self._blur = blur
        self._capacity = density * self._charge(*self._bins(fabric.position), capacity)
        self.sites = np.random.default_rng(0).choice(np.flatnonzero(capacity), fillers)
        waves = [
            (np.pi * np.arange(n) / (n * pitch)) ** 2
            for n, pitch in zip(self._shape, _BIN[:, 0], strict=True)
        ]
        self._response = 1 / np.maximum(np.add.outer(*waves), 1e-9)
        self._response[0, 0] = 0
        self.overflow, self.strength = 1.0, 0.0

    def _bins(self, position: Floats) -> tuple[Floats, Floats]:
        """The four bins around each point, and its share in each."""
        (x, y), (i, j) = np.modf(position / _BIN)
        rows = self._shape[1]
        bins = (i * rows + j).astype(int) + np.array([[0], [1], [rows], [rows + 1]])
        return bins, np.stack([(1 - x) * (1 - y), (1 - x) * y, x * (1 - y), x * y])

    def _charge(self, bins: Floats, shares: Floats, area: Floats) -> Floats:
        total = np.bincount(bins.ravel(), (shares * area).ravel(), np.prod(self._shape))
        return ndimage.gaussian_filter(total.reshape(self._shape), self._blur)

    def rescale(self, factors: Floats) -> None:
        """Change the members' shares of the area that they take together."""
        area = self._needs * factors
        self._area[: len(area)] = area * (self._needs.sum() / area.sum())

    def gradient(self, position: Floats) -> Floats:
        """For the members and then the fillers."""
        bins, shares = self._bins(position)
        count = len(self.members)
        real = self._charge(bins[:, :count], shares[:, :count], self._area[:count])
        excess = real - self._capacity
        self.overflow = excess.clip(0).sum() / real.sum()
        excess += self._charge(bins[:, count:], shares[:, count:], self._area[count:])
        potential = fft.idctn(fft.dctn(excess) * self._response)
        slopes = np.gradient(potential, *_BIN[:, 0])
        field = [(slope.astype(np.float32).ravel()[bins] * shares).sum(axis=0) for slope in slopes]
        return self._area * np.stack(field)


def _resources(design: Design, fabric: Fabric) -> list[_Resource]:
    slices = 1.0 * (fabric.kind != Site.RAM)
    ram = (design.kind == Kind.RAM) + (design.kind == Kind.HALF_RAM) / 2
    needs = [
        (slices, design.lut_area, _DENSITY, 0.7),
        (slices, design.flop_area, 0.85, 0.7),
        (1.0 * (fabric.kind == Site.MEMORY), 1.0 * (design.kind == Kind.MEMORY), 0.85, 1.2),
        (1 - slices, ram, 1.0, 2.0),
    ]
    return [_Resource(fabric, *need) for need in needs if need[1].any()]


def _tree_weights(design: Design) -> Floats:
    """From a net's bounding box to the length of the tree that it holds."""
    return design.weights * np.maximum(1, 0.55 * np.sqrt(np.diff(design.starts), dtype=np.float32))


def _wire_gradient(design: Design, position: Floats, smoothing: float) -> Floats:
    """That of the nets' bounding boxes, with soft corners."""
    sizes, starts, weights = np.diff(design.starts), design.starts[:-1], _tree_weights(design)
    gradient = np.zeros_like(position)
    for axis, pins in enumerate(position[:, design.pins] / np.float32(smoothing)):
        pull = np.zeros_like(pins)
        for sign in (1, -1):
            reach = sign * pins
            nearness = np.exp(
                np.maximum(reach - np.maximum.reduceat(reach, starts).repeat(sizes), -20)
            )
            pull += nearness * (sign * weights / np.add.reduceat(nearness, starts)).repeat(sizes)
        gradient[axis] = np.bincount(design.pins, pull, position.shape[1])
    return gradient


def _wire_density(design: Design, position: Floats) -> Floats:
    """Around each unit, if each net's wire were spread evenly over its bounding box."""
    bins = (position / _BIN).astype(int)
    pins, starts = bins[:, design.pins], design.starts[:-1]
    low, high = np.minimum.reduceat(pins, starts, 1), np.maximum.reduceat(pins, starts, 1) + 1
    extent = (high - low) * _BIN
    density = _tree_weights(design) * (extent - _BIN).sum(axis=0) / extent.prod(axis=0)
    corners = np.zeros(bins.max(axis=1) + 2)
    for x, y, sign in ((low, low, 1), (low, high, -1), (high, low, -1), (high, high, 1)):
        np.add.at(corners, (x[0], y[1]), sign * density)
    return ndimage.gaussian_filter(corners.cumsum(0).cumsum(1), 2)[*bins]


def _snap_rams(design: Design, fabric: Fabric, position: Floats) -> None:
    """Move the block RAMs to the nearest sites that can hold them all."""
    free = np.flatnonzero(fabric.kind == Site.RAM)
    for kind in (Kind.RAM, Kind.HALF_RAM):
        units = np.flatnonzero(design.kind == kind)
        offsets = position[:, units, None] - fabric.position[:, None, free]
        _, chosen = optimize.linear_sum_assignment((offsets**2).sum(axis=0))
        position[:, units] = fabric.position[:, free[chosen]]
        free = np.delete(free, chosen).repeat(2)


def spread(design: Design, fabric: Fabric, seed: int) -> Floats:
    """A position for each unit, such that no neighbourhood needs more than it has."""
    count, resources = len(design.units), _resources(design, fabric)
    limit = fabric.position.max(axis=1, keepdims=True)
    centre = fabric.position[:, fabric.kind == Site.RAM].mean(axis=1, keepdims=True)
    start = centre + np.random.default_rng(seed).normal(0, 1, (2, count))
    position = np.hstack([start, *(fabric.position[:, r.sites] for r in resources)])
    position = position.astype(np.float32)
    bounds = count + np.cumsum([0, *(len(resource.sites) for resource in resources)])
    charged = [np.r_[r.members, bounds[n] : bounds[n + 1]] for n, r in enumerate(resources)]

    momentum, energy = np.zeros_like(position), np.zeros_like(position)
    movable = np.ones(position.shape[1], np.float32)
    source, sink = np.zeros((2, 0), int)
    urgency: Floats = np.zeros(0)
    luts, swelling = resources[0], np.ones(count)
    for step in range(_MAX_STEPS):
        crowding = max(resource.overflow for resource in resources[:2])
        gradient = _wire_gradient(design, position, 0.7 + 8 * crowding**2)
        # Delays mean nothing while all units lie on top of each other.
        if crowding < 0.6 and step % 8 == 0:
            source, sink, urgency = design.timing.weigh(position)
        # Where the wires crowd, the units swell and so make room for them.
        if crowding < 0.3 and step % 8 == 0:
            excess = _wire_density(design, position[:, :count]) / _WIRE_LIMIT
            swelling = np.clip(swelling * excess**0.3, 1, _MOST_SWELLING)
            luts.rescale(swelling[luts.members])
        offset = position[:, source] - position[:, sink]
        for axis, pull in enumerate(urgency * offset / np.hypot(offset, 1.5)):
            gradient[axis] += np.bincount(np.r_[source, sink], np.r_[pull, -pull], len(movable))

        for resource, units in zip(resources, charged, strict=True):
            push = resource.gradient(position[:, units])
            if step == 0:
                real = len(resource.members)
                pulled = np.abs(gradient[:, resource.members]).sum() + real / 100
                resource.strength = 0.1 * pulled / (np.abs(push[:, :real]).sum() + 1e-6)
            elif resource.overflow > _OVERFLOW / 2:
                resource.strength *= _GROWTH
            gradient[:, units] += resource.strength * push

        # Adam, whose steps suit units of all sizes at once.
        momentum += 0.1 * (gradient - momentum)
        energy += max(0.02, 1 / (1 + step)) * (gradient**2 - energy)
        position -= (0.15 + 0.8 * crowding) * movable * momentum / (np.sqrt(energy) + 1e-12)
        np.clip(position, 0, limit, out=position)
        if crowding < 3 * _OVERFLOW and movable.all():
            _snap_rams(design, fabric, position)
            movable[:count] = ~np.isin(design.kind, (Kind.RAM, Kind.HALF_RAM))
        if crowding < _OVERFLOW:
            break
    return position[:, :count]
