"""Rows from files and data frames: the readers, the columns and the split."""
