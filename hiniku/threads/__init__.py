"""Rebuild threads from posts in any order. Files and Kafka run this same logic."""

from hiniku.threads.offline import Threads, place_posts
from hiniku.threads.outcomes import Deleted, Outcome, Placed, Unused

__all__ = ["Deleted", "Outcome", "Placed", "Threads", "Unused", "place_posts"]
