"""Trains and serves the methods that the `method` setting names. The methods themselves are in `methods`."""
