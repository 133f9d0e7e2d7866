"""The methods that read words in order, with PyTorch."""
