"""Ray on two CPUs."""

import os
import pickle
import sys
from functools import cache

os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

import common
import ray
from ray.util.placement_group import placement_group as create_group, remove_placement_group

sum_pages = ray.remote(common.sum_pages)
Counter = ray.remote(common.Counter)


@ray.remote
def fib(n, seed):
    return n + seed if n < 2 else sum(ray.get([fib.remote(n - 1, seed), fib.remote(n - 2, seed)]))


def nested(size, seed, timed):
    with timed():
        return [ray.get(fib.remote(size, seed))]


def small_objects(size, seed, timed):
    objects = common.small_contents(size, seed)
    with timed():
        fetched = ray.get([ray.put(content) for content in objects])
    return [int(content) for content in fetched]


def large_object(size, seed, timed):
    # Like a NumPy array, and unlike plain bytes, this is read in place from shared memory.
    content = pickle.PickleBuffer(common.large_content(size, seed))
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


# "local" starts a new instance even where RAY_ADDRESS names a cluster.
ray.init("local", num_cpus=2, include_dashboard=False, log_to_driver=False, _temp_dir=sys.argv[1])
tasks = common.task_workloads(lambda function: ray.remote(function).remote, ray.get)
common.serve([*tasks, nested, small_objects, large_object, actor_pipeline, actor_round_trip, placement_group])
ray.shutdown()
