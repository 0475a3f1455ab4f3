"""Finds Earmark's SQL, and installs it."""
