"""Posts from the files that people have, and scores into the files that they want."""

from hiniku.files.feed import Entry, Feed

__all__ = ["Entry", "Feed"]
