"""What the methods in `categories.methods` share."""
