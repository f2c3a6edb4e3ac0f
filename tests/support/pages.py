"""The review page, served by the real command and driven in a browser."""

import socket

from playwright.sync_api import expect

expect.set_options(timeout=30_000)


def free_port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


def serve(project, command):
    server, said = project.start(command), ""
    while "Open http" not in said:
        said += (line := server.stdout.readline())
        assert line, said
    server.address = line.split()[-1]
    return server


def enter(tab, text, then, where="#progress"):
    """Type `text`, or look at the caption for a moment, and press Enter."""
    expect(tab.locator("#text")).to_be_editable()
    if text:
        tab.fill("#text", text)
    else:
        tab.wait_for_timeout(550)
    tab.keyboard.press("Enter")
    expect(tab.locator(where)).to_contain_text(then)
