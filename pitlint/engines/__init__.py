"""Reading tables and running SQL."""
