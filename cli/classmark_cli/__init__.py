"""The `classmark` command, and the one-machine supervisor."""
