"""Run Apache Kafka in the foreground on 127.0.0.1:9092, with a fresh data folder."""

import shutil
import signal
import socket
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from tools.kafka.broker import HOST, REQUIREMENTS, Broker

PORT = 9092


def main() -> None:
    if not (shutil.which("java") and shutil.which("mvn")):
        sys.exit(f"Apache Kafka needs {REQUIREMENTS}")
    try:
        socket.create_server((HOST, PORT)).close()
    except OSError as error:
        sys.exit(f"cannot listen on {HOST}:{PORT} ({error.strerror}): stop what uses that port")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        tempfile.TemporaryDirectory(prefix="hiniku-kafka-") as folder,
        Broker(Path(folder), PORT) as broker,
    ):
        sys.stdout.write(
            f"Kafka is ready on {broker.address}. Ctrl-C stops it and deletes its data.\n"
        )
        sys.stdout.flush()
        broker.process.wait()
        sys.exit(f"Kafka stopped:\n{broker.log.read_text()[-2000:]}")


if __name__ == "__main__":
    main()
