"""Train methods × seeds on the same rows, and say how far apart they come out."""
