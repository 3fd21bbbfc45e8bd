"""Creating and running a DVC project."""
