"""What the clustering methods that a project can name have in common."""
