"""What date functions mean, whichever dialect spells them."""
