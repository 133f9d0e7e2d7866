"""The models over sentence embeddings that the `accurate` profile adds."""
