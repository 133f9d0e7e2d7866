"""Starting and supervising the whole service on one machine."""
