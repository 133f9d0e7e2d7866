"""Labels documents with an LLM, in rounds: a trainer picks the documents, and a fetcher asks the LLM."""
