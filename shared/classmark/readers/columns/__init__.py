"""Turns the rows of any table into documents: finds the header, each column's role, and reads the cells."""
