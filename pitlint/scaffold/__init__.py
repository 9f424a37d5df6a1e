"""A first config, drafted from the SQL, DDL and data files of a folder."""
