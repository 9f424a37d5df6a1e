"""An audit report for people: one screen of text, or one HTML file."""
