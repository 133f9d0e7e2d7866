"""Lets `python -m classmark_cli` run the command."""

from classmark_cli.main import main

main()
