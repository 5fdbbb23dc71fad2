import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from bc_gan import BCGAN
from bc_gan.directions import DIRECTIONS
from bc_gan.examples import example_paths
from bc_gan.web.app import STYLE, build
from gan_kit.images import GENERATED
from gan_kit.web import serve

TOP, BOTTOM = example_paths("upper")[0], example_paths("lower")[0]


@pytest.fixture(scope="module")
def address():
    app = build([BCGAN.from_pretrained(name) for name in DIRECTIONS])
    yield serve(app, STYLE, "127.0.0.1", None, block=False)
    app.close()


@pytest.fixture(scope="module")
def client(address):
    return Client(address, verbose=False, analytics_enabled=False)


@pytest.mark.parametrize(
    ("photo", "side", "box"), [(TOP, "upper", (0, 0, 128, 128)), (BOTTOM, "lower", (0, 128, 128, 256))]
)
def test_match_needs_only_an_image_and_puts_the_top_above(client, photo, side, box):
    _, facts = client.predict(handle_file(photo), api_name="/match")[:2]
    assert facts["given"] == side and len(facts["matches"]) == 8
    gallery = client.predict(handle_file(photo), n=1, api_name="/match")[0]
    picture = Image.open(gallery[0]["image"])
    assert picture.crop(box).tobytes() == Image.open(photo).tobytes()
    assert picture.info["comment"] == GENERATED


def test_errors_are_sentences_without_the_servers_paths_or_markup(client):
    Path("notes.png").write_text("no picture")
    with pytest.raises(AppError, match=r"^notes\.png is not an image"):
        client.predict(handle_file("notes.png"), api_name="/match")
    with pytest.raises(AppError, match="unknown color '&lt;b&gt;'"):
        client.predict(handle_file(TOP), color="<b>", api_name="/match")


def test_twenty_clients_each_get_their_own_result(client):
    def ask(seed):
        return client.predict(handle_file(TOP), n=1, seed=seed, api_name="/match")[1]["matches"][0]["seed"]

    model = BCGAN.from_pretrained("upper-to-lower")
    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(ask, range(20))) == [model.generate(TOP, 1, seed)[0].seed for seed in range(20)]


@pytest.mark.skipif(not shutil.which("chromium") and not os.environ.get("CI"), reason="needs chromium on PATH")
def test_in_a_browser(address):
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()
        page.route(lambda url: not url.startswith((address, "blob:", "data:")), lambda route: route.abort())
        expect.set_options(timeout=30_000)
        page.goto(address)
        page.locator("#examples img").first.click()
        expect(page.get_by_text("Taken as a top.")).to_be_visible()
        Path("notes.png").write_text("no picture")
        for photo, said in (("notes.png", "is not an image"), (BOTTOM, "Taken as a bottom.")):
            page.locator("#garment").get_by_label("Remove Image").click()
            page.locator("#garment input[type=file]").set_input_files(photo)
            expect(page.get_by_text(said)).to_be_visible()
        page.get_by_role("button", name="Find matches").click()
        expect(page.locator("#outfits img")).to_have_count(8)
        page.locator("#outfits img").nth(1).click()
        with page.expect_download() as download:
            page.locator("#picked").get_by_label("Download").click()
        assert Image.open(download.value.path()).size == (128, 128)
        first = page.locator("#outfits img").first.get_attribute("src")
        page.get_by_role("button", name="More like this").click()
        expect(page.locator("#outfits img").first).not_to_have_attribute("src", first)
        page.get_by_role("tab", name="My catalogue").click()
        page.locator("#catalogue input[type=file]").set_input_files(example_paths("upper"))
        expect(page.locator("#catalogue").get_by_text("upper-1")).to_be_visible()
        page.get_by_role("button", name="Rank my catalogue").click()
        expect(page.locator("#ranking img")).to_have_count(len(example_paths("upper")))
        page.set_viewport_size({"width": 375, "height": 700})
        page.wait_for_function("document.documentElement.scrollWidth <= 375")
