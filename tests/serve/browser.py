"""Headless Chromium. `python -m tests.serve.browser FILE.png` takes the README's screenshot."""

import sys
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from benchmarks.http_serving import running_server
from tests.programs import find_program


@contextmanager
def chromium():
    path = find_program("chromium", "Debian's chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-gpu", "--disable-quic"]
        )


def settle(page):
    """Wait until the page shows the scores of what is typed."""
    page.wait_for_selector("#thread[aria-busy=false]")


if __name__ == "__main__":
    with running_server() as server, chromium() as browser:
        page = browser.new_page(viewport={"width": 940, "height": 400}, device_scale_factor=1.5)
        page.goto(server.url)
        settle(page)
        page.screenshot(path=sys.argv[1], full_page=True)
