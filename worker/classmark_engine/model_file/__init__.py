"""A model as one file: its format, the checks that a stranger's file must pass, and scoring with it."""
