"""Documents as counts: the corpus, text preprocessing and file formats."""
