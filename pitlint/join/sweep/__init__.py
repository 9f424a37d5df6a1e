"""Running a plan in near-linear time: DuckDB reads, NumPy sorts and folds, Arrow holds the values."""
