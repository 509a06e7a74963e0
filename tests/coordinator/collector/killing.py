"""Kills a collector again and again while results pour in."""

import contextlib
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from coordinator.runs.contents import read_contents

POSTERS = 4


def acknowledged_and_lost(served, kills, longest_life):
    """The ids of the results that were acknowledged, and of those among them that a report would lack."""
    chance = random.Random(0)
    acknowledged = set()

    def post(flowing, killed):
        while not killed.is_set():
            result = served.result(log=[chance.choice((7_000, 7_000, 200_000)) * "x"])
            with contextlib.suppress(OSError):
                if served.post(result).status == 200:
                    acknowledged.add(result["id"])
                    flowing.set()

    for _ in range(kills):
        served.serve()
        flowing, killed = threading.Event(), threading.Event()
        with ThreadPoolExecutor(POSTERS) as pool:
            for _ in range(POSTERS):
                pool.submit(post, flowing, killed)
            was_flowing = flowing.wait(60)
            time.sleep(chance.uniform(0, longest_life))
            served.kill()
            killed.set()
        assert was_flowing
    kept = {arrival.result.id for arrival in read_contents(served.folder).arrivals}
    return acknowledged, acknowledged - kept
