"""The topics that a collection holds."""
