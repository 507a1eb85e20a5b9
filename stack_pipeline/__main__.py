"""`python -m stack_pipeline` is the `stacks` command."""

from stack_pipeline.cli.main import main

main()
