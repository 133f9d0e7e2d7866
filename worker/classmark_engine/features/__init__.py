"""Documents as matrices, in the ways that the `features` setting names."""
