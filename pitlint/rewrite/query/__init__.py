"""Which query reads which, and the routes from a table to the output."""
