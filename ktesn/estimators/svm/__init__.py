"""The solver of support vector machines, and what it gives. It knows nothing of trees."""
