"""Ray on two CPUs. bench/driver.ts gives the protocol, and bench/workloads.ts the workloads."""

import json
import os
import pickle
import sys
import time
from contextlib import contextmanager
from functools import cache

os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

import ray
from ray.util.placement_group import placement_group as create_group, remove_placement_group

STENCIL_WIDTH = 16
STENCIL_MODULUS = 1_000_003
SMALL_OBJECT_BYTES = 100
PAGE_BYTES = 4096


@ray.remote
def echo(value):
    return value


@ray.remote
def add(a, b):
    return a + b


@ray.remote
def blend(left, middle, right):
    return (left + middle + right) % STENCIL_MODULUS


@ray.remote
def burn(value):
    end = time.process_time() + 0.001
    while time.process_time() < end:
        pass
    return value


@ray.remote
def fib(n, seed):
    return n + seed if n < 2 else sum(ray.get([fib.remote(n - 1, seed), fib.remote(n - 2, seed)]))


@ray.remote
def sum_pages(content):
    return sum(memoryview(content)[::PAGE_BYTES])


@ray.remote
class Counter:
    def __init__(self):
        self.calls = 0

    def count(self, value):
        self.calls += 1
        return value + self.calls - 1

    def echo(self, value):
        return value


def independent(size, seed, timed):
    with timed():
        return ray.get([echo.remote(seed + index) for index in range(size)])


def round_trip(size, seed, timed):
    with timed():
        return [ray.get(echo.remote(seed))]


def chain(size, seed, timed):
    with timed():
        last = seed
        for _ in range(size):
            last = add.remote(last, 1)
        return [ray.get(last)]


def tree(size, seed, timed):
    with timed():
        level = [echo.remote(seed + index) for index in range(size)]
        while len(level) > 1:
            level = [add.remote(a, b) for a, b in zip(level[::2], level[1::2])]
        return ray.get(level)


def stencil(size, seed, timed):
    with timed():
        row = range(seed, seed + STENCIL_WIDTH)
        for _ in range(size):
            row = [blend.remote(row[at - 1], row[at], row[(at + 1) % STENCIL_WIDTH]) for at in range(STENCIL_WIDTH)]
        return ray.get(row)


def cpu(size, seed, timed):
    with timed():
        return ray.get([burn.remote(seed + index) for index in range(size)])


def nested(size, seed, timed):
    with timed():
        return [ray.get(fib.remote(size, seed))]


def small_objects(size, seed, timed):
    objects = [b"%0*d" % (SMALL_OBJECT_BYTES, seed + index) for index in range(size)]
    with timed():
        fetched = ray.get([ray.put(content) for content in objects])
    return [int(content) for content in fetched]


def large_object(size, seed, timed):
    # Like a NumPy array, and unlike plain bytes, this is read in place from shared memory.
    content = pickle.PickleBuffer(bytes([seed % 255 + 1]) * (size << 20))
    with timed():
        return [ray.get(sum_pages.remote(ray.put(content)))]


def started_counter():
    counter = Counter.remote()
    ray.get(counter.echo.remote(0))
    return counter


shared_counter = cache(started_counter)


def actor_pipeline(size, seed, timed):
    counter = started_counter()
    with timed():
        return ray.get([counter.count.remote(seed) for _ in range(size)])


def actor_round_trip(size, seed, timed):
    counter = shared_counter()
    with timed():
        return [ray.get(counter.echo.remote(seed))]


def placement_group(size, seed, timed):
    placed = 0
    with timed():
        for _ in range(size):
            group = create_group([{"CPU": 1}])
            placed += group.wait(10)
            remove_placement_group(group)
    return [placed]


WORKLOADS = {
    repeat.__name__.replace("_", "-"): repeat
    for repeat in (
        independent,
        round_trip,
        chain,
        tree,
        stencil,
        cpu,
        nested,
        small_objects,
        large_object,
        actor_pipeline,
        actor_round_trip,
        placement_group,
    )
}


def run(workload, size, repeats, seed):
    if workload not in WORKLOADS:
        return None
    times_ms = []

    @contextmanager
    def timed():
        started_at = time.perf_counter()
        yield
        times_ms.append((time.perf_counter() - started_at) * 1000)

    results = [result for index in range(repeats) for result in WORKLOADS[workload](size, seed + index, timed)]
    return {"timesMs": times_ms, "results": results}


# "local" starts a new instance even where RAY_ADDRESS names a cluster.
ray.init("local", num_cpus=2, include_dashboard=False, log_to_driver=False, _temp_dir=sys.argv[1])
with open(3, "w") as replies:
    for line in sys.stdin:
        print(json.dumps(run(**json.loads(line))), file=replies, flush=True)
ray.shutdown()
