from hypothesis import HealthCheck, settings

# The first example of a test compiles its simulator, and runs must be repeatable.
settings.register_profile(
    "hardware",
    deadline=None,
    derandomize=True,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("hardware")
