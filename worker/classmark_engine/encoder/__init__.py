"""The sentence encoder: downloading it, running it and caching its embeddings."""

from classmark_engine.encoder.model import save_encoder

__all__ = ["save_encoder"]
