"""One module for each method. `ARCHITECTURES` is the only list of them."""

from hiniku_training.architectures.base import SarcasmModel
from hiniku_training.architectures.flow import Flow
from hiniku_training.architectures.mtdnn import MtDnn

ARCHITECTURES: dict[str, type[SarcasmModel]] = {
    "flow": Flow,
    "mtdnn": MtDnn,
}
