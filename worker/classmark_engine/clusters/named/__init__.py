"""Code shared by the clustering methods that a project can choose with its `method` setting."""
