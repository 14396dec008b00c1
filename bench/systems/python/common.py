"""What the Python drivers share. bench/driver.ts gives the protocol, and bench/workloads.ts the workloads."""

import json
import sys
import time
from contextlib import contextmanager

STENCIL_WIDTH = 16
STENCIL_MODULUS = 1_000_003
SMALL_OBJECT_BYTES = 100
PAGE_BYTES = 4096


def echo(value):
    return value


def add(a, b):
    return a + b


def blend(left, middle, right):
    return (left + middle + right) % STENCIL_MODULUS


def burn(value):
    end = time.thread_time() + 0.001
    while time.thread_time() < end:
        pass
    return value


def sum_pages(content):
    return sum(memoryview(content)[::PAGE_BYTES])


class Counter:
    def __init__(self):
        self.calls = 0

    def count(self, value):
        self.calls += 1
        return value + self.calls - 1

    def echo(self, value):
        return value


def task_workloads(remote, get):
    """`remote(function)` gives what submits a call of it, and `get` waits for a list of such calls."""
    submit_echo, submit_add, submit_blend, submit_burn = map(remote, (echo, add, blend, burn))

    def independent(size, seed, timed):
        with timed():
            return get([submit_echo(seed + index) for index in range(size)])

    def round_trip(size, seed, timed):
        with timed():
            return get([submit_echo(seed)])

    def chain(size, seed, timed):
        with timed():
            last = seed
            for _ in range(size):
                last = submit_add(last, 1)
            return get([last])

    def tree(size, seed, timed):
        with timed():
            level = [submit_echo(seed + index) for index in range(size)]
            while len(level) > 1:
                level = [submit_add(a, b) for a, b in zip(level[::2], level[1::2])]
            return get(level)

    def stencil(size, seed, timed):
        with timed():
            row = range(seed, seed + STENCIL_WIDTH)
            for _ in range(size):
                row = [submit_blend(row[at - 1], row[at], row[(at + 1) % STENCIL_WIDTH]) for at in range(STENCIL_WIDTH)]
            return get(row)

    def cpu(size, seed, timed):
        with timed():
            return get([submit_burn(seed + index) for index in range(size)])

    return [independent, round_trip, chain, tree, stencil, cpu]


def small_contents(size, seed):
    return [b"%0*d" % (SMALL_OBJECT_BYTES, seed + index) for index in range(size)]


def large_content(size, seed):
    return bytes([seed % 255 + 1]) * (size << 20)


def serve(workloads):
    by_name = {repeat.__name__.replace("_", "-"): repeat for repeat in workloads}

    def run(workload, size, repeats, seed):
        if workload not in by_name:
            return None
        times_ms = []

        @contextmanager
        def timed():
            started_at = time.perf_counter()
            yield
            times_ms.append((time.perf_counter() - started_at) * 1000)

        results = [result for index in range(repeats) for result in by_name[workload](size, seed + index, timed)]
        return {"timesMs": times_ms, "results": results}

    with open(3, "w") as replies:
        for line in sys.stdin:
            print(json.dumps(run(**json.loads(line))), file=replies, flush=True)
