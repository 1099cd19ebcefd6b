"""The proof that the XOR of a masked core's shares is the specification."""
