"""Train and evaluate sarcasm models."""
