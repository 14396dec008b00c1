"""Dask's distributed scheduler, with two worker processes of one thread. It has no placement groups."""

import sys
from functools import cache, partial

import common
from distributed import Client, get_client, worker_client


def fib(n, seed):
    if n < 2:
        return n + seed
    with worker_client() as client:
        return sum(client.gather([client.submit(fib, n - less, seed, pure=False) for less in (1, 2)]))


def nested(size, seed, timed):
    with timed():
        return [get_client().submit(fib, size, seed, pure=False).result()]


def small_objects(size, seed, timed):
    client, objects = get_client(), common.small_contents(size, seed)
    with timed():
        fetched = client.gather(client.scatter(objects))
    return [int(content) for content in fetched]


def large_object(size, seed, timed):
    client, content = get_client(), common.large_content(size, seed)
    with timed():
        return [client.submit(common.sum_pages, client.scatter(content, hash=False)).result()]


@cache
def shared_counter():
    return get_client().submit(common.Counter, actor=True, pure=False).result()


def actor_round_trip(size, seed, timed):
    counter = shared_counter()
    with timed():
        return [counter.echo(seed).result()]


# The actor pipeline is left out: its results depend on an order that Dask does not promise.
if __name__ == "__main__":
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None, local_directory=sys.argv[1]) as client:
        tasks = common.task_workloads(lambda function: partial(client.submit, function, pure=False), client.gather)
        common.serve([*tasks, nested, small_objects, large_object, actor_round_trip])
