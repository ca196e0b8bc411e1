"""Turn a checkpoint into a bundle that scores without torch."""
