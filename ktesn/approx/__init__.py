"""Ways to learn and to search without a Gram matrix."""
