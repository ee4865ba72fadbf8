"""`threads` share a queue, and a `pool` of processes gives its results as they are done."""

import multiprocessing
import queue
import sys
import threading


def square_sum(count: int) -> tuple[str, int]:
    return multiprocessing.current_process().name, sum(n * n for n in range(count))


def work(name: int, tasks: "queue.Queue[int | None]") -> None:
    while (count := tasks.get()) is not None:
        print("thread", name, square_sum(count)[1], flush=True)


def use_threads() -> None:
    tasks: "queue.Queue[int | None]" = queue.Queue(4)
    threads = [threading.Thread(target=work, args=(name, tasks)) for name in range(4)]
    for thread in threads:
        thread.start()
    for task in [*range(10_000, 10_020), *[None] * len(threads)]:
        tasks.put(task)
    for thread in threads:
        thread.join()


def use_pool() -> None:
    with multiprocessing.Pool(4) as pool:
        for result in pool.imap_unordered(square_sum, range(20_000, 20_020)):
            print(*result)


if __name__ == "__main__":
    {"threads": use_threads, "pool": use_pool}[sys.argv[1]]()
