"""One file for each name that `method` takes, holding its `METHOD`."""
