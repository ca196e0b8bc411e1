"""`hiniku demo`: the real worker on librdkafka's embedded broker."""

from hiniku_stream.demo.replay import run_demo

__all__ = ["run_demo"]
