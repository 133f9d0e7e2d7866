"""What a corpus holds: its terms, words, topics and shape, and the methods that suit it."""
