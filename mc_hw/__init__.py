"""Post-quantum key encapsulation as Amaranth components.

The cores are in :mod:`mc_hw.kem`, their parts in :mod:`mc_hw.gates`, the reference model in
:mod:`mc_hw.spec`, and the simulator's driver in :mod:`mc_hw.host`.
"""
