"""Templates and placeholders to plain SQL, with the way back to the text."""
