"""Installed outside the checkout, jobgauge serves pages with their charts."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import drawn_pixels
from tests.support.serving import Server
from tests.support.waiting import wait_for

pytestmark = pytest.mark.browser


def test_an_installed_server_draws_the_example_and_this_host(page, installed, tmp_path):
    with Server(
        tmp_path / "data", "--example", "--local", program=installed, JOBGAUGE_INTERVAL="1"
    ) as server:
        page.goto(server.admin_link)
        page.get_by_role("link", name="Nodes").click()
        page.locator("main a[href*='/nodes/']").first.click()
        wait_for("this host's chart", lambda: drawn_pixels(page, "cpu_load"))
        page.goto(f"{server.url}/jobs/1")
        expect(page.locator(".notice:visible")).to_contain_text("Example")
        assert wait_for("the job's chart", lambda: drawn_pixels(page, "mem_used")) > 100
