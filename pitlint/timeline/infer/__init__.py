"""What the SQL shows about the sample time and time columns, where nothing is declared."""
