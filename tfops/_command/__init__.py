"""The `tfops` command, which describes a SavedModel and runs files through it."""
