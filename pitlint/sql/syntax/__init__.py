"""Text to tokens and trees, and the way back from a node to its tokens."""
