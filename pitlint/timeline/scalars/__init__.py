"""Scalar expressions: the time that each stands for, and what each comparison proves."""
