"""Turn a checkpoint into a bundle that scores without torch."""

from hiniku_export.exporting import Export, export

__all__ = ["Export", "export"]
