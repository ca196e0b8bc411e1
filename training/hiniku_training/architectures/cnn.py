"""CASCADE's CNN over topic, chain and post, joined by <END_C>."""

from hiniku_training.architectures.cascade import Cascade


class Cnn(Cascade):
    layout = "joined"
    reads_context = True
