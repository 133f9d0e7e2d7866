"""Reading what a command is given: files, folders, URLs and standard input."""
