"""A prompt whose lines go to threads in the background, which answer when they are done."""

import queue
import shutil
import signal
import threading

tasks: "queue.Queue[str]" = queue.Queue()


def work(name: int) -> None:
    while True:
        word = tasks.get()
        print(f"thread {name}: {word} {sum(range(30_000))}", flush=True)


signal.signal(signal.SIGWINCH, lambda *_: tasks.put(f"{shutil.get_terminal_size().columns} wide"))
for number in range(4):
    threading.Thread(target=work, args=(number,), daemon=True).start()
try:
    while True:
        for given in input("> ").split():
            tasks.put(given)
except KeyboardInterrupt:
    print("bye")
