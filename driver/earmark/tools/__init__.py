"""The command line, and what only it and the tests need."""
