"""One record for each dialect."""
