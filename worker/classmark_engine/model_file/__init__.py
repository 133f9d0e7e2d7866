"""A model as one file: its format, the checks that an untrusted file must pass, and scoring with it."""
