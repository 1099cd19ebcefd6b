"""The proof of a whole core: a contract for each part of its netlist, and their composition."""
