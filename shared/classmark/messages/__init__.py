"""What the API and its clients say to each other. The OpenAPI document is generated from these types."""
