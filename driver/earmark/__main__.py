"""`python -m earmark` is the `earmark` command."""

from earmark.tools.cli import main

main()
