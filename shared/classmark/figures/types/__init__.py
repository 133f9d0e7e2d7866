"""One module a type of analysis, with `figures(result)`."""
