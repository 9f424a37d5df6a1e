"""One module for each kind of trace that a leak leaves in a table."""
