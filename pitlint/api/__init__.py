"""One function per command. Each composes the layers below, takes paths, text or frames, and returns data."""
