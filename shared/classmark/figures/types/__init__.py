"""One module for each type of analysis. Its `figures(result)` yields that analysis's figures."""
