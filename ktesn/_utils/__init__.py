"""Plumbing that every part may use. Nothing here knows of trees."""
