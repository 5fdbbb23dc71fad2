import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from cls_gan import ClsGAN
from cls_gan.bundled import BUNDLED
from cls_gan.examples import PORTRAIT
from cls_gan.web.app import STYLE, build
from gan_kit.images import GENERATED, read_image
from gan_kit.web import serve


@pytest.fixture(scope="module")
def address():
    app = build({name: ClsGAN.from_pretrained(name) for name in BUNDLED})
    yield serve(app, STYLE, "127.0.0.1", None, block=False)
    app.close()


@pytest.fixture(scope="module")
def client(address):
    return Client(address, verbose=False, analytics_enabled=False)


def test_the_endpoints_give_what_python_gives(client):
    model, photo = ClsGAN.from_pretrained("celeba"), read_image(PORTRAIT)
    photo.save("me.png")
    result = Image.open(client.predict(handle_file("me.png"), {"glasses": 1}, api_name="/edit"))
    assert result.tobytes() == model.edit(photo, {"Eyeglasses": 1}).tobytes() and GENERATED in result.getexif().values()
    assert client.predict(handle_file("me.png"), api_name="/predict") == pytest.approx(model.predict(photo))
    assert set(client.predict(handle_file("me.png"), model="seasons", api_name="/predict")) == {"summer", "winter"}


def test_errors_are_sentences(client):
    Image.new("RGB", (64, 64)).save("blank.png")
    Path("notes.png").write_text("no picture")
    for photo, edits, said in (
        ("blank.png", {"Bangs": 1}, "^no face was found in the photo$"),
        ("notes.png", {}, "^notes.png is not an image"),
        (PORTRAIT, {"<b>": 1}, "&lt;b&gt;.*choose from Bald"),
    ):
        with pytest.raises(AppError, match=said):
            client.predict(handle_file(photo), edits, api_name="/edit")


def test_twenty_clients_each_get_their_own_photo(client):
    def width(number):
        Image.new("RGB", (64 + number, 64), "green").save(f"{number}.png")
        return Image.open(client.predict(handle_file(f"{number}.png"), {"winter": 1}, api_name="/edit")).width

    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(width, range(20))) == list(range(64, 84))


@pytest.mark.skipif(not shutil.which("chromium") and not os.environ.get("CI"), reason="needs chromium on PATH")
def test_in_a_browser(address):
    photo = Image.new("RGB", (1800, 1024), "grey")
    photo.paste(read_image(PORTRAIT).resize((760, 760)))
    photo.paste(read_image(PORTRAIT).resize((1024, 1024)), (776, 0))
    photo.save("two.png")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()
        page.route(lambda url: not url.startswith((address, "blob:", "data:")), lambda route: route.abort())
        expect.set_options(timeout=30_000)
        page.goto(address)
        page.locator("#tab0-photo input[type=file]").set_input_files("two.png")
        mouth = page.get_by_label("number input for Mouth Slightly Open")
        expect(mouth).not_to_have_value("0")
        assert float(mouth.input_value()) > 0.8
        with page.expect_response(lambda response: "queue/join" in response.url):
            page.get_by_label("1 from the left").check()
        after = page.locator("#tab0-result img").last
        first, slider = after.get_attribute("src"), page.get_by_label("range slider for Eyeglasses")
        slider.click(position={"x": slider.bounding_box()["width"] * 0.7, "y": 3})
        expect(after).not_to_have_attribute("src", first)
        page.get_by_role("button", name="Make the full-size file").click()
        with page.expect_download() as download:
            page.locator("#tab0-file a").click()
        changed = np.asarray(Image.open(download.value.path())) != np.asarray(photo)
        assert changed[:, :776].any() and not changed[:, 776:].any()
        page.get_by_text("One attribute, from none to strong").first.click()
        page.get_by_role("button", name="Show the sweep").click()
        expect(page.locator(".tab0-sweep img[src$='.gif']")).to_be_visible()
        page.set_viewport_size({"width": 375, "height": 700})
        page.wait_for_function("document.documentElement.scrollWidth <= 375")
