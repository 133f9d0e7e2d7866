"""One module an analysis, with `run(corpus, **options)`, which answers in JSON values."""
