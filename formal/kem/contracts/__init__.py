"""The contracts of the parts that both schemes have."""
