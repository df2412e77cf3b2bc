"""Reading a program: what it is made of, and the views that follow from that."""
