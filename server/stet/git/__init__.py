"""All git subprocesses. They only read the repository."""
