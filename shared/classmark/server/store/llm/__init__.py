"""What is stored for the LLM labeller: the state of each endpoint, and the documents to ask about."""
