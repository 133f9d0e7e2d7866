"""One module for each method of finding topics, with `find(counts, count) -> TopicModel`."""
