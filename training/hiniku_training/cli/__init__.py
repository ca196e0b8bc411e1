"""The training commands. Each imports its heavy parts only when it runs."""
