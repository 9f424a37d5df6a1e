"""Running a plan in near-linear time: DuckDB reads, NumPy sorts, searches and folds, Arrow holds the values."""
