"""`python -m loopwright_app` is the `loopwright` command."""

from loopwright_app.cli import main

main()
