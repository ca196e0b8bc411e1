"""Starting and stopping `hiniku serve`."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx

from benchmarks.http_serving import running_server
from hiniku.cli import run


def test_it_listens_on_loopback_by_default(url):
    assert urlsplit(url).hostname == "127.0.0.1"


def test_a_taken_port_is_one_line(url, capsys):
    assert run(["serve", "--port", str(urlsplit(url).port)]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert "another --port" in line


def test_a_missing_bundle_is_refused_at_start(tmp_path, capsys):
    assert run(["serve", "--port", "0", "--model", str(tmp_path)]) == 2
    assert "hiniku.json" in capsys.readouterr().err


def test_sigterm_answers_what_was_accepted_and_the_log_holds_no_text():
    posts = [{"text": f"Train number {n} is late, how lovely"} for n in range(1000)]
    with (
        running_server("--threads", "1") as (url, process),
        httpx.Client(base_url=url, trust_env=False, timeout=60) as client,
        ThreadPoolExecutor() as pool,
    ):
        # A client that counts characters, not bytes, leaves text where the next request should be.
        body = json.dumps({"text": "さすがですね" * 9 + " a secret"}, ensure_ascii=False)
        head = f"POST /score HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
        with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as connection:
            connection.sendall((head + body).encode())
            assert b" 400 " in connection.recv(100)

        request = pool.submit(client.post, "/score", json=posts)
        while "hiniku_http_queued_posts 1000" not in client.get("/metrics").text:
            assert not request.done()
        process.terminate()
        assert len(request.result().json()) == len(posts)
        assert process.wait(30) == 0
        assert process.stderr.read() == ""
