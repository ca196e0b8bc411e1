"""One module for each method."""

from hiniku_training.architectures.base import SarcasmModel
from hiniku_training.architectures.bert import Bert
from hiniku_training.architectures.cascade import Cascade
from hiniku_training.architectures.cnn import Cnn
from hiniku_training.architectures.flow import Flow
from hiniku_training.architectures.mtdnn import MtDnn
from hiniku_training.architectures.sbert import Sbert
from hiniku_training.settings import Architecture

ARCHITECTURES: dict[Architecture, type[SarcasmModel]] = {
    "flow": Flow,
    "bert": Bert,
    "cascade": Cascade,
    "cnn": Cnn,
    "sbert": Sbert,
    "mtdnn": MtDnn,
}
