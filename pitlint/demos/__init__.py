"""Stories that run on bundled or generated data."""
