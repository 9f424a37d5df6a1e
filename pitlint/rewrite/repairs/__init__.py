"""One module for each kind of leak that can be rewritten."""
