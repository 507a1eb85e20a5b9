"""The `stacks` command. Modules here import heavy code late, so that help is instant."""
