"""The cases that opsmith and its peers are timed on, and the parts that time them."""
