"""A loopback proxy that adds latency, as a real network does."""

import asyncio
import threading
from contextlib import suppress

from tools.kafka.broker import HOST, free_port


class SlowLink:
    def __init__(self, round_trip):
        self._delay, self._port = round_trip / 2, free_port()
        self.address, self.target = f"{HOST}:{self._port}", None
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)
        self._closed = False

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._closed = True
        self._thread.join()

    async def _serve(self):
        server = await asyncio.start_server(self._join, HOST, self._port)
        while not self._closed:
            await asyncio.sleep(0.5)
        server.close()

    async def _join(self, reader, writer):
        with suppress(OSError):
            far_reader, far_writer = await asyncio.open_connection(*self.target.split(":"))
            await asyncio.gather(self._copy(reader, far_writer), self._copy(far_reader, writer))
        writer.close()

    async def _copy(self, reader, writer):
        try:
            while data := await reader.read(1 << 20):
                await asyncio.sleep(self._delay)
                writer.write(data)
        finally:
            writer.close()
