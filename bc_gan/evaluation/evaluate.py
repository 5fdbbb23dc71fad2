"""`bc-gan evaluate`: the figures of a model through its public calls, and the same for other methods."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from tqdm import tqdm

from bc_gan.evaluation.exam import DIVERSITY_BATCH, Exam, Requests
from bc_gan.evaluation.judge import Judge, best_times, preference
from bc_gan.evaluation.methods import Method, pictures_of
from bc_gan.model import BCGAN
from bc_gan.steering import seed_chain
from gan_kit import metrics
from gan_kit.devices import best_device
from gan_kit.evaluation.results import MODEL, Plot, Results
from gan_kit.feature_cache import extractor_suffix, pooled_features
from gan_kit.images import contact_sheet
from gan_kit.lpips import LPIPS
from gan_kit.metrics import Figure, mean_of
from gan_kit.tensors import to_tensor

MIX_RATIOS = (0.0, 0.25, 0.5, 0.75, 1.0)
SAMPLES_PER_MIX = 5
SHEET_ROWS = 6


class Evaluation:
    def __init__(self, exam: Exam, extractor: str, judge: str, lpips: str) -> None:
        self.exam, self.extractor, self.suffix = exam, extractor, extractor_suffix(extractor)
        self.distance = LPIPS(lpips).to(best_device())
        self.lpips = f"lpips_{self.distance.kind}"
        self.judge = Judge(judge, exam.direction, exam.training)
        self.real = pooled_features(extractor, exam.held_out.made.pixels)
        self.wishes = self.judge.wishes(exam.held_out.given.pixels)
        self.real_traits = self.judge.traits(exam.held_out.made.pixels)
        self.sheets: dict[str, Image.Image] = {}

    @torch.no_grad()
    def run(self, model: BCGAN, methods: Mapping[str, Method]) -> Results:
        exam, figures, scores = self.exam, {}, []
        for name, method in methods.items():
            figures[name], own_scores = self._measure(name, method)
            scores.append(own_scores)
        if len(methods) > 1:
            for name, shares in zip(methods, best_times(scores, exam.seed), strict=True):
                figures[name]["f2bt"] = mean_of(shares)
        given, partners = exam.held_out.pairs.T
        auc = preference(self.wishes @ self.real_traits[partners].T, given, exam.held_out.groups)
        mixes = self._mix_study(model)
        figures[MODEL] |= {"judge_auc": mean_of(auc)} | mixes

        protocol: dict[str, object] = {"direction": exam.direction, "split": exam.split, "seed": exam.seed}
        protocol |= {
            "size": exam.size,
            "samples": exam.limit,
            "inputs": len(exam.requests),
            "real": len(exam.reference),
        }
        protocol |= {"extractor": self.extractor, "judge": self.judge.network}
        compared = self.lpips, f"fid_{self.suffix}", f"recall_{self.suffix}", "match_rate", "f2bt"
        plots = [Plot(name, {"": name}) for name in compared if name in figures[MODEL]]
        steps = {f"{a:g} to {b:g}": name for (a, b), name in zip(pairwise(MIX_RATIOS), mixes, strict=True)}
        plots.append(Plot("How often a higher mix ratio goes better", steps, joined=True))
        return Results(figures, protocol, self.judge.file, plots, self.sheets)

    def _measure(self, name: str, method: Method) -> tuple[dict[str, Figure], list[Tensor]]:
        """A method's figures, and for each input the judge's scores of the garments that it gave."""
        exam, suffix = self.exam, self.suffix
        drawn = _draw(method, exam.requests, exam.seed, name)
        owners = torch.tensor([index for index, garments in drawn.items() for _ in garments])
        if isinstance(next(iter(drawn.values())), Tensor):
            chosen = torch.cat([torch.as_tensor(indices) for indices in drawn.values()])
            features, traits = self.real[chosen], self.real_traits[chosen]
        else:
            pixels = np.concatenate(list(drawn.values()))
            features, traits = pooled_features(self.extractor, pixels), self.judge.traits(pixels)
        reference, scores = self.real[exam.reference], self.wishes @ traits.T
        rank = 2 if name == "real" else 1  # a training photo's nearest is itself
        figures = {
            f"fid_{suffix}": metrics.frechet_distance(features, reference, owners),
            f"kid_{suffix}_x1000": metrics.kernel_distance(features, reference, owners).times(1000),
            f"precision_{suffix}": mean_of(metrics.within_manifold(features, reference)),
            f"recall_{suffix}": mean_of(metrics.within_manifold(reference, features)),
            f"nearest_training_{suffix}": mean_of(metrics.nearest(features, self.real[exam.trained_on], rank)),
            "match_rate": mean_of(preference(scores, owners, exam.held_out.groups)),
        }
        return figures | self._diversity(name, method), [scores[index, owners == index] for index in drawn]

    def _diversity(self, name: str, method: Method) -> dict[str, Figure]:
        """Eq. 7. The stylists' batch is an input's partners, of which there may be too few."""
        exam = self.exam
        drawn = _draw(method, exam.diversity_requests, exam.seed + 1, name)
        batches = {index: pictures_of(garments[:DIVERSITY_BATCH], exam) for index, garments in drawn.items()}
        rows = [[exam.held_out.given.pixels[index], *batch] for index, batch in list(batches.items())[:SHEET_ROWS]]
        self.sheets[f"{name}: each given garment, then its batch"] = _sheet(rows)
        embedded = (self.distance.embed(to_tensor(x, best_device())) for x in batches.values() if len(x) > 1)
        distances = [float(torch.pdist(vectors).square().mean()) for vectors in embedded]
        return {self.lpips: mean_of(torch.tensor(distances))} if distances else {}

    def _mix_study(self, model: BCGAN) -> dict[str, Figure]:
        """Table VIII: how often the judge prefers the picture with the next higher ratio in Eq. 9."""
        exam, steps = self.exam, len(MIX_RATIOS)
        requests = exam.spread(max(2, exam.limit // SAMPLES_PER_MIX))

        def strips(index: int, count: int, seed: int) -> np.ndarray:
            given = exam.held_out.given.pixels[index]
            return np.array([model.interpolate(given, own, steps) for own in seed_chain(seed, count)])

        drawn = _draw(strips, requests, exam.seed + 2, "mixing")
        pixels, counts = np.concatenate(list(drawn.values())), list(requests.values())
        rows = [[exam.held_out.given.pixels[index], *own[0]] for index, own in list(drawn.items())[:SHEET_ROWS]]
        self.sheets["Each given garment, then mix ratios from 0 to 1"] = _sheet(rows)
        traits = self.judge.traits(np.concatenate(list(pixels))).unflatten(0, (-1, steps)).split(counts)
        wins = [((own @ self.wishes[i]).diff().sign() / 2 + 0.5).mean(0) for i, own in zip(drawn, traits, strict=True)]
        names = (f"mix_{high:.2f}_beats_{low:.2f}" for low, high in pairwise(MIX_RATIOS))
        return dict(zip(names, map(mean_of, torch.stack(wins).T), strict=True))


def _draw(method: Method, requests: Requests, seed: int, title: str) -> dict[int, np.ndarray | Tensor]:
    jobs = zip(requests.items(), seed_chain(seed, len(requests) + 1)[1:], strict=True)
    return {index: method(index, count, own) for (index, count), own in tqdm(jobs, title, len(requests), disable=None)}


def _sheet(rows: list[list[np.ndarray]]) -> Image.Image:
    return contact_sheet([[Image.fromarray(picture) for picture in row] for row in rows])
