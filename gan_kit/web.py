"""What every Gradio app of Makeover shares: safe defaults, and errors as sentences in the page."""

import functools
import html
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.utils import get_upload_folder
from PIL import Image

from gan_kit.images import GENERATED

MAX_UPLOAD = "40mb"
KEEP_SECONDS = 3600  # uploads, results and visitors' state
QUEUE_SIZE = 64
WORKER = ThreadPoolExecutor(1)  # each of Gradio's many threads would keep a heap and kernels of its own


def page(title: str) -> gr.Blocks:
    return gr.Blocks(title=title, analytics_enabled=False, delete_cache=(KEEP_SECONDS // 6, KEEP_SECONDS))


def serve(app: gr.Blocks, style: str, host: str, port: int | None, block: bool = True) -> str:
    """Start an app and return its address. It asks no other host for anything."""
    theme = gr.themes.Soft(
        primary_hue="stone", neutral_hue="stone", font=["system-ui", "sans-serif"], font_mono=["monospace"]
    )
    _, address, _ = app.queue(max_size=QUEUE_SIZE, api_open=False).launch(
        server_name=host,
        server_port=port,
        share=False,
        theme=theme,
        css=style,
        max_file_size=MAX_UPLOAD,
        run_history=False,
        enable_monitoring=False,
        ssr_mode=False,
        footer_links=["api"],
        state_session_capacity=1000,
        prevent_thread_lock=not block,
    )
    return address


def sentences[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Show bad input's error in the page. It may quote a file's name, and Gradio would render that as HTML.

    All such functions run on one thread, so they must not call each other.
    """

    @functools.wraps(function)
    def wrapped(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return WORKER.submit(copy_context().run, functools.partial(function, *args, **kwargs)).result()
        except (ValueError, OSError) as error:
            text = str(error)
            raise gr.Error(html.escape(text, quote=False), print_exception=False) from error

    return wrapped


@contextmanager
def by_name(upload: object) -> Iterator[None]:
    """Errors call an upload by its name, and not by its place on the server."""
    try:
        yield
    except (OSError, ValueError) as error:
        raise ValueError(str(error).replace(upload, Path(upload).name) if isinstance(upload, str) else error) from error


def marked(image: Image.Image) -> Image.Image:
    """The picture, with the note that it is generated where Gradio's writer will find it."""
    image.info["comment"] = GENERATED
    return image


def download_path(name: str) -> Path:
    """A place for a result's file in Gradio's cache, from which it is served and cleaned away."""
    Path(get_upload_folder()).mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(dir=get_upload_folder())) / name


def upload(webcam: bool = False, **options: Any) -> gr.Image:
    """An image input that hands over the uploaded file as it is, for `read_image`.

    Events may set its value but no other property, since Gradio would then build a plain one in its place.
    """
    sources: Any = ["upload", *["webcam"] * webcam, "clipboard"]
    component = gr.Image(type="filepath", image_mode=None, format="png", sources=sources, buttons=[], **options)
    peek = component.preprocess

    def hand_over(payload: Any) -> Any:
        try:
            return peek(payload)
        except OSError, Image.DecompressionBombError:  # Gradio opens the file first; our reader says what is wrong
            return payload.path

    component.preprocess = hand_over  # type: ignore[method-assign]  # a subclass makes Gradio write into our package
    return component
