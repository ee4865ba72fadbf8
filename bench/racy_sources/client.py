"""Requests from eight threads at once, printed as they are answered."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from urllib.request import urlopen


def fetch(number: int) -> str:
    with urlopen(f"{os.environ['RETAKE_HTTP_URL']}/item?n={number}") as reply:
        return f"{threading.current_thread().name}: {number} {reply.read().decode()}"


with ThreadPoolExecutor(8) as pool:
    for answer in as_completed([pool.submit(fetch, number) for number in range(24)]):
        print(answer.result())
