"""Counts the words of a file with a bag and foldby, on two warm processes. Usage: FILE ROUNDS. Prints JSON."""

import json
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from operator import add

import dask.bag


def itself(word):
    return word


def increment(count, _word):
    return count + 1


def count_words(path, pool):
    words = dask.bag.read_text(path, blocksize="32MiB").map(str.split).flatten()
    return words.foldby(itself, increment, 0, add, 0).compute(scheduler="processes", pool=pool, chunksize=1)


if __name__ == "__main__":
    # Dask's multiprocessing scheduler opens no port, and has less overhead than a distributed cluster.
    with ProcessPoolExecutor(2) as pool:
        count_words(__file__, pool)
        times_ms = []
        for _ in range(int(sys.argv[2])):
            started = time.perf_counter()
            counts = count_words(sys.argv[1], pool)
            times_ms.append((time.perf_counter() - started) * 1000)
    json.dump({"timesMs": times_ms, "counts": counts}, sys.stdout)
