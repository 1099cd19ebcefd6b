"""HQC in the proof of a whole core: its units' contracts, and its specification."""
