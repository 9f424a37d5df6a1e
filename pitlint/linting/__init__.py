"""Everything around the analysis: which files to read, and which of their findings to report."""
