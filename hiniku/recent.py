"""A bounded cache of what was used lately."""

from typing import Generic, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class RecentCache(Generic[Key, Value]):
    """Two generations of at most `size` entries in all. Threads may share it without a lock."""

    def __init__(self, size: int) -> None:
        self._generation_size = size // 2
        self._young: dict[Key, Value] = {}
        self._old: dict[Key, Value] = {}

    def __len__(self) -> int:
        return len(self._young) + len(self._old)

    def get(self, key: Key) -> Value | None:
        value = self._young.get(key)
        if value is None and (value := self._old.pop(key, None)) is not None:
            self[key] = value
        return value

    def __setitem__(self, key: Key, value: Value) -> None:
        if len(self._young) >= self._generation_size:
            self._old, self._young = self._young, {}
        if self._generation_size:
            self._young[key] = value
