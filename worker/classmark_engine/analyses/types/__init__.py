"""One module for each analysis, with `run(corpus, **options)`, which returns JSON values."""
