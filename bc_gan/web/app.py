"""The outfit app's page and its events."""

import html
import warnings
from collections.abc import Sequence
from typing import Any

import gradio as gr
from PIL import Image

from bc_gan.colours import COLOURS
from bc_gan.examples import example_paths
from bc_gan.model import BCGAN
from bc_gan.web.studio import SIDE_NAMES, Batch, Studio, outfit
from gan_kit.images import read_image
from gan_kit.web import KEEP_SECONDS, page, sentences, upload

ANY = "any"
TITLE, SUMMARY = "Makeover: outfits", "Give it a top and get bottoms that go with it, or the reverse."
FOOTER = "The matches are generated pictures. The bundled models are for non-commercial research only."
HINT = "A score is the percentage of random pairings that go together less well. Pick an outfit to work on it."
STYLE = """
.grid-wrap { min-height: 0 !important; max-height: none !important; }
.grid-container { grid-template-rows: none !important; grid-auto-rows: auto !important; }
.thumbnail-item { background: white !important; }
#examples .grid-container { grid-template-columns: repeat(4, minmax(0, 1fr)) !important; }
.outfits .grid-container { grid-template-columns: repeat(auto-fill, minmax(min(128px, 40%), 1fr)) !important; }
.outfits .thumbnail-item { aspect-ratio: 1 / 2 !important; }
"""
Gallery = list[tuple[Image.Image, str]]


def build(models: Sequence[BCGAN]) -> gr.Blocks:
    studio = Studio(models)
    categories = {side: [ANY, *model.config.categories] for side, model in studio.models.items()}

    examples = [read_image(path) for side in studio.models for path in example_paths(side)]

    def example(event: gr.SelectData) -> Image.Image:
        return examples[event.index]

    def shown(batch: Batch, notes: list[warnings.WarningMessage]) -> tuple[Any, ...]:
        for note in notes:
            gr.Warning(html.escape(str(note.message).capitalize()))
        outfits = [(outfit(batch, match.image), f"{match.score:.0f}") for match in batch.matches]
        facts = [{"score": round(match.score, 1), "seed": match.seed} for match in batch.matches]
        return outfits, {"given": batch.side, "matches": facts}, batch

    @sentences
    def match(
        image: str | None,
        kind: str = "detect",
        n: int = 8,
        seed: int | None = None,
        category: str = ANY,
        color: str = ANY,
        like: str | None = None,
    ) -> tuple[Any, ...]:
        wishes = [None if wish in (ANY, "") else wish for wish in (category, color)]
        with warnings.catch_warnings(record=True, action="always") as notes:
            return shown(studio.match(studio.look_at(image, kind), int(n), seed, wishes[0], wishes[1], like), notes)

    @sentences
    def more_like(batch: Batch | None, index: int, n: int) -> tuple[Any, ...]:
        batch = _current(batch)
        return shown(studio.match(batch, int(n), None, None, None, batch.matches[index].image), [])

    @sentences
    def recognise(image: str | None, kind: str, category: str) -> tuple[Any, ...]:
        if not image:
            return gr.skip(), gr.Radio(info="")
        side = studio.look_at(image, kind).side
        choices = gr.Dropdown(choices=categories[side], value=category if category in categories[side] else ANY)
        return choices, gr.Radio(info=f"Taken as a {SIDE_NAMES[side]}.")

    @sentences
    def pick(batch: Batch | None, files: list[str] | None, event: gr.SelectData) -> tuple[Any, ...]:
        batch = _current(batch)
        chosen, real = batch.matches[event.index], gr.Image(visible=False)
        if files and (framed := studio.catalogue(batch, files)[0]):
            (image,) = studio.models[batch.side].nearest([chosen.image], [image for _, image in framed])
            name, item = next(entry for entry in framed if entry[1] is image)
            real = gr.Image(item, label=f"Nearest in your catalogue: {name}", visible=True)
        picture = gr.Image(chosen.image, label=f"Score {chosen.score:.0f}, seed {chosen.seed}")
        return event.index, gr.Row(visible=True), picture, real, 1.0

    @sentences
    def mix(batch: Batch | None, index: int, ratio: float) -> Image.Image:
        return studio.mix(_current(batch), index, ratio)

    @sentences
    def rank(image: str | None, kind: str, files: list[str] | None) -> Gallery:
        batch = studio.look_at(image, kind)
        framed, problems = studio.catalogue(batch, files)
        for problem in problems[:5]:
            gr.Warning(html.escape(f"Left out: {problem}"))
        names = {id(image): name for name, image in framed}
        ranked: list[Any] = studio.models[batch.side].rank(batch.garment, [image for _, image in framed])
        return [(outfit(batch, r.item, generated=False), f"{r.score:.0f} · {names[id(r.item)]}") for r in ranked]

    with page(TITLE) as app:
        batch, index = gr.State(time_to_live=KEEP_SECONDS), gr.State(0)
        gr.Markdown(f"# Makeover\n{SUMMARY}")
        with gr.Row():
            with gr.Column(scale=1, min_width=280):
                image = upload(label="Your garment", height=220, elem_id="garment")
                gallery = gr.Gallery(
                    examples,
                    show_label=False,
                    allow_preview=False,
                    interactive=False,
                    buttons=[],
                    columns=4,
                    height="auto",
                    elem_id="examples",
                )
                kind = gr.Radio(
                    ["detect", *(SIDE_NAMES[side] for side in studio.models)], value="detect", label="It is a"
                )
                with gr.Row():
                    every = list(dict.fromkeys(name for names in categories.values() for name in names))
                    category = gr.Dropdown(every, value=ANY, label="Kind", min_width=110, allow_custom_value=True)
                    color = gr.Dropdown(
                        [ANY, *COLOURS], value=ANY, label="Colour", min_width=110, allow_custom_value=True
                    )
                go = gr.Button("Find matches", variant="primary")
                with gr.Accordion("More options", open=False):
                    n = gr.Slider(1, 32, value=8, step=1, label="How many")
                    seed = gr.Number(None, precision=0, label="Seed", placeholder="a new one each time")
                    like = upload(label="Like this garment", height=160)
            with gr.Column(scale=2, min_width=280):
                with gr.Tab("Matches"):
                    outfits = _outfit_gallery("outfits")
                    gr.Markdown(HINT)
                    with gr.Row(visible=False) as detail:
                        picked = gr.Image(
                            format="png", height=200, interactive=False, buttons=["download"], elem_id="picked"
                        )
                        real = gr.Image(format="png", height=200, interactive=False, buttons=[], visible=False)
                        with gr.Column(min_width=200):
                            ratio = gr.Slider(
                                0, 1, value=1, step=0.1, label="Mix", info="From a random garment (0) to this match (1)"
                            )
                            more = gr.Button("More like this")
                with gr.Tab("My catalogue"):
                    files = gr.File(
                        file_count="multiple",
                        label="Photos of real garments for the other side",
                        height=160,
                        elem_id="catalogue",
                    )
                    sort = gr.Button("Rank my catalogue")
                    ranking = _outfit_gallery("ranking")
        facts = gr.JSON(visible=False)
        gr.Markdown(FOOTER)

        # One queue for all events: the model uses every core, and catching warnings is not thread-safe.
        api: dict[str, Any] = {"concurrency_id": "model"}
        page_only: dict[str, Any] = api | {"api_visibility": "private"}
        results = [outfits, facts, batch]
        go.click(match, [image, kind, n, seed, category, color, like], results, api_name="match", **api)
        sort.click(rank, [image, kind, files], ranking, api_name="rank", **api)
        gr.on(
            [go.click, more.click],
            lambda: (gr.Gallery(selected_index=None), gr.Row(visible=False)),
            None,
            [outfits, detail],
            **page_only,
        )
        gallery.select(example, None, image, **page_only)
        more.click(more_like, [batch, index, n], results, **page_only)
        gr.on([image.change, kind.input], recognise, [image, kind, category], [category, kind], **page_only)
        outfits.select(pick, [batch, files], [index, detail, picked, real, ratio], **page_only)
        ratio.release(mix, [batch, index, ratio], picked, **page_only)
    return app


def _outfit_gallery(name: str) -> gr.Gallery:
    return gr.Gallery(
        format="png",
        columns=4,
        object_fit="contain",
        allow_preview=False,
        show_label=False,
        interactive=False,
        buttons=["download_all"],
        elem_id=name,
        elem_classes="outfits",
        height="auto",
    )


def _current(batch: Batch | None) -> Batch:
    if batch is None:
        raise ValueError("these matches have expired; press Find matches again")
    return batch
