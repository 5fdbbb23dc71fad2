"""The photo app's page and its events: a tab for each model."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr
from PIL import Image

from cls_gan.attributes import HIGHEST, LOWEST
from cls_gan.examples import PORTRAIT
from cls_gan.model import ClsGAN
from cls_gan.sites import FaceChoice
from cls_gan.web import sitting as sittings
from cls_gan.web.sitting import ALL_FACES, Sitting
from gan_kit.images import read_image
from gan_kit.web import KEEP_SECONDS, by_name, marked, page, sentences, upload

TITLE, SUMMARY = "Makeover: photos", "Change a portrait's attributes, or a landscape's season or painter."
FOOTER = (
    "Edit only photos of people who agreed to it. The results are generated pictures. "
    "The bundled models are for non-commercial research only."
)
HINT = "Each slider starts at what the model sees. Drag one to 1 to add it, to 0 to take it away, or further for more."
TABS = {"celeba": "Faces", "seasons": "Seasons", "paintings": "Painters"}
STYLE = """
.sliders .form { display: grid; grid-template-columns: repeat(auto-fill, minmax(250px, 1fr)); }
.sliders .form { background: var(--block-background-fill) !important; }
.sliders .min_value, .sliders .max_value, .sliders .reset-button { display: none; }
"""
# One queue for all events, since the model uses every core.
API: dict[str, Any] = {"concurrency_id": "model"}
PAGE_ONLY: dict[str, Any] = API | {"api_visibility": "private"}


def build(models: Mapping[str, ClsGAN]) -> gr.Blocks:
    def pick(names: list[str], model: str) -> ClsGAN:
        if model and model not in models:
            raise ValueError(f"unknown model {model!r}; choose from {', '.join(models)}")
        fitting = [each for each in models.values() if names and each.config.attributes.knows(names[0])]
        return models[model] if model else (fitting or list(models.values()))[0]

    @sentences
    def edit(image: str | None, edits: dict[str, float] | None = None, face: str = "0", model: str = "") -> str:
        return sittings.edited_file(
            pick(list(edits or {}), model), _read(image), _given(image), edits or {}, _face(face)
        )

    @sentences
    def predict(image: str | None, face: str = "0", model: str = "") -> dict[str, float]:
        return pick([], model).predict(_read(image), face=_face(face))  # type: ignore[arg-type]

    with page(TITLE) as app:
        gr.Markdown(f"# Makeover\n{SUMMARY}")
        for number, (name, each) in enumerate(models.items()):
            with gr.Tab(TABS.get(Path(name).name, "/".join(Path(name).parts[-2:]))):
                _Panel(each, f"tab{number}")
        gr.Markdown(FOOTER)
        with gr.Row(visible=False):  # the endpoints' own arguments
            image, edits, face, model = upload(), gr.JSON(), gr.Textbox("0"), gr.Textbox("")
            gr.Button().click(edit, [image, edits, face, model], gr.File(), api_name="edit", **API)
            gr.Button().click(predict, [image, face, model], gr.JSON(), api_name="predict", **API)
    return app


class _Panel:
    def __init__(self, model: ClsGAN, name: str) -> None:
        self.model, faces = model, model.config.subject == "faces"
        state = gr.State(time_to_live=KEEP_SECONDS)
        with gr.Row():
            with gr.Column(min_width=280):
                image = upload(label="Your photo", height=160, webcam=faces, elem_id=f"{name}-photo")
                example = gr.Button("Try the example portrait", size="sm", visible=faces)
                choice = gr.Radio(label="Face", info="The largest first.", visible=False)
                pair = gr.ImageSlider(
                    label="Before and after",
                    slider_position=10,
                    interactive=False,
                    buttons=[],
                    max_height=520,
                    format="jpeg",
                    elem_id=f"{name}-result",
                )
            with gr.Column(min_width=280):
                gr.Markdown(HINT)
                with gr.Column(elem_classes="sliders"):
                    labels = (text.replace("_", " ") for text in model.attributes)
                    sliders = [gr.Slider(LOWEST, HIGHEST, 0, step=0.01, label=label) for label in labels]
                with gr.Row():
                    reset, save = gr.Button("Start over"), gr.Button("Make the full-size file", variant="primary")
                file = gr.File(label="Full size", visible=False, elem_id=f"{name}-file")
                with gr.Accordion("One attribute, from none to strong", open=False):
                    swept = gr.Dropdown(list(model.attributes), show_label=False)
                    sweep = gr.Button("Show the sweep")
                    films = [
                        gr.Image(
                            show_label=False,
                            interactive=False,
                            buttons=["download"],
                            visible=False,
                            elem_classes=f"{name}-sweep",
                        )
                        for _ in range(2)
                    ]

        shown = [state, pair, file, *sliders]
        quiet: dict[str, Any] = PAGE_ONLY | {"show_progress_on": pair}
        example.click(lambda: read_image(PORTRAIT), None, image, **PAGE_ONLY)
        image.change(self.open, image, [choice, *shown], **quiet)
        gr.on([choice.input, reset.click], self.choose, [state, choice], shown, **quiet)
        for attribute, slider in zip(model.attributes, sliders, strict=True):
            slider.release(partial(self.move, attribute), [state, slider], shown, trigger_mode="always_last", **quiet)
        save.click(self.save, state, file, **PAGE_ONLY)
        sweep.click(self.sweep, [state, swept], films, **PAGE_ONLY)

    def show(self, sitting: Sitting) -> list[Any]:
        before, after = sittings.before_and_after(self.model, sitting)
        return [
            sitting,
            (before, marked(after.copy())),
            gr.File(visible=False),
            *sittings.slider_values(self.model, sitting),
        ]

    @sentences
    def open(self, path: str | None) -> list[Any]:
        if not path:
            return [gr.Radio(visible=False), None, None, gr.File(visible=False), *[0] * len(self.model.attributes)]
        with by_name(path):
            sitting = sittings.begin(self.model, path)
        order = sorted(sitting.faces, key=lambda face: face.box[0])
        choices = [(f"{order.index(face) + 1} from the left", index) for index, face in enumerate(sitting.faces)]
        return [
            gr.Radio([*choices, ("all", ALL_FACES)], value=0 if choices else ALL_FACES, visible=len(choices) > 1),
            *self.show(sitting),
        ]

    @sentences
    def choose(self, sitting: Sitting | None, choice: int | None) -> list[Any]:
        return self.show(sittings.choose(self.model, _given(sitting), choice or 0))

    @sentences
    def move(self, attribute: str, sitting: Sitting | None, value: float) -> list[Any]:
        return self.show(sittings.move(self.model, _given(sitting), attribute, value))

    @sentences
    def save(self, sitting: Sitting | None) -> gr.File:
        return gr.File(sittings.full_size(self.model, _given(sitting)), visible=True)

    @sentences
    def sweep(self, sitting: Sitting | None, attribute: str) -> list[gr.Image]:
        return [gr.Image(path, visible=True) for path in sittings.sweep_files(self.model, _given(sitting), attribute)]


def _given(value: Any) -> Any:
    if value is None:
        raise ValueError("add a photo first")
    return value


def _read(path: str | None) -> Image.Image:
    with by_name(path):
        return read_image(_given(path))


def _face(text: str) -> FaceChoice:
    return int(text) if str(text).isdecimal() else text  # type: ignore[return-value]  # the model checks it
