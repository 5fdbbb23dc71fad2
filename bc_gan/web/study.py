"""The blind side-by-side page of a preference study."""

import secrets
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import gradio as gr

from bc_gan.evaluation.study import Study
from gan_kit.web import page

STYLE = ".choice img { background: white; height: 384px; object-fit: contain; }"
SIDES = ("left", "right")


@dataclass
class Participant:
    """One visit to the page."""

    trials: list[tuple[int, int, int]]
    done: int = 0
    name: str = field(default_factory=lambda: secrets.token_hex(4))


def build(study: Study) -> gr.Blocks:
    def shown(participant: Participant) -> tuple[Any, ...]:
        if participant.done == len(participant.trials):
            return participant, "That was the last pair. Thank you.", gr.Row(visible=False), None, None
        case, *methods = participant.trials[participant.done]
        progress = f"Pair {participant.done + 1} of {len(participant.trials)}. You may stop at any time."
        return participant, progress, gr.skip(), *(study.outfit(case, method) for method in methods)

    def choose(side: int, participant: Participant | None) -> tuple[Any, ...]:
        if participant is None:
            raise gr.Error("This visit has expired; your votes are kept. Reload the page.", print_exception=False)
        if participant.done < len(participant.trials):
            case, *methods = participant.trials[participant.done]
            study.vote(participant.name, case, methods[side], methods[1 - side])
            participant.done += 1
        return shown(participant)

    with page("Which goes better together?") as app:
        participant, pictures, buttons = gr.State(), [], []
        gr.Markdown("# Which outfit goes better together?")
        progress = gr.Markdown()
        with gr.Row() as pair:
            for side in SIDES:
                with gr.Column(min_width=120):
                    pictures.append(gr.Image(format="png", show_label=False, buttons=[], elem_classes="choice"))
                    buttons.append(gr.Button(f"The {side} one"))
        outputs = [participant, progress, pair, *pictures]
        options: dict[str, Any] = {"api_visibility": "private", "concurrency_id": "votes", "show_progress": "hidden"}
        app.load(lambda: shown(Participant(study.trials())), None, outputs, **options)
        for number, button in enumerate(buttons):
            button.click(partial(choose, number), participant, outputs, **options)
    return app
