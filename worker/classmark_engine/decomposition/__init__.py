"""Matrix decompositions: truncated SVD, NMF and LDA."""
