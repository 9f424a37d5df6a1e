"""Times, the bounds between them, and what a value depends on."""
