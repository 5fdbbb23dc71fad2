"""The benchmark's jobs for the apps' endpoints. Each app runs as its `demo` command."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from gradio_client import Client, handle_file
from inference_jobs import GLASSES, large_garment, large_portrait
from measuring import Job, cli

from bc_gan.examples import example_paths
from cls_gan.examples import PORTRAIT

CLIENTS, ROUNDS, REQUESTS_A_ROUND = 20, 5, 5


def endpoint_jobs(folder: Path) -> Iterator[Job]:
    top, bottoms = handle_file(example_paths("upper")[0]), [handle_file(path) for path in example_paths("lower") * 5]
    portrait = handle_file(PORTRAIT)
    requests: dict[str, list[tuple[str, str, list[Any], dict[str, str]]]] = {
        "bc_gan": [
            ("/match", "128 px", [top], {}),
            ("/match", "12-megapixel JPEG", [handle_file(large_garment(folder))], {}),
            ("/match", "black", [top], {"color": "black"}),
            ("/rank", "20 files", [top, "top", bottoms], {}),
        ],
        "cls_gan": [
            ("/edit", "512 px", [portrait, GLASSES], {}),
            ("/edit", "12-megapixel JPEG", [handle_file(large_portrait(folder)), GLASSES], {}),
            ("/predict", "512 px", [portrait], {}),
        ],
    }
    for package, own in requests.items():
        with cli(package, folder, "demo").serving() as (address, process):
            client = _client(address)
            for endpoint, case, arguments, options in own:
                call = partial(client.predict, *arguments, **options, api_name=endpoint)
                yield Job(f"`{endpoint}`, {case}", call, server=process)


def load_jobs(folder: Path) -> Iterator[Job]:
    """Rounds of requests from many clients at once. A leak would show as a server's memory that keeps rising."""
    for package, endpoint, arguments in (
        ("bc_gan", "/match", [handle_file(example_paths("upper")[0])]),
        ("cls_gan", "/edit", [handle_file(PORTRAIT), GLASSES]),
    ):
        with cli(package, folder, "demo").serving() as (address, process), ThreadPoolExecutor(CLIENTS) as pool:
            calls = [partial(_client(address).predict, *arguments, api_name=endpoint) for _ in range(CLIENTS)]

            def rush(pool: ThreadPoolExecutor = pool, calls: list[Any] = calls) -> None:
                list(pool.map(lambda call: call(), calls * REQUESTS_A_ROUND))

            for number in range(1, ROUNDS + 1):
                name = f"`{endpoint}`, {CLIENTS * REQUESTS_A_ROUND} requests, round {number}"
                yield Job(name, rush, runs=1, server=process)


def _client(address: str) -> Client:
    return Client(address, verbose=False, analytics_enabled=False)
