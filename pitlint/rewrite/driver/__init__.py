"""The loop: lint, repair one leak, lint again."""
