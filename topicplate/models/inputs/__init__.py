"""From a corpus's metadata and words to the arrays that a program reads, outside its trace.

A model lists its `inputs`. Each learns what it needs from the training corpus, such as levels or
knots, and keeps it as plain data, so that new documents are encoded alike and a saved model holds
no code.
"""
