"""Readers of formats that hold one document a row or line: CSV, workbooks, JSON, Parquet and lists."""
