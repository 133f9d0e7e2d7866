"""The commands of `classmark`. `main.py` holds the table of them."""
