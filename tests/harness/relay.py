"""Usage: relay.py DEVICE DELAY JITTER. Hands each frame back to its TAP device, so many seconds later.

This stands in for netem, which many kernels lack. Frames between any two machines keep their order.
"""

import contextlib
import fcntl
import heapq
import itertools
import os
import random
import select
import struct
import sys
import time

TUNSETIFF, TUNSETOFFLOAD = 0x400454CA, 0x400454D0
IFF_TAP, IFF_NO_PI, IFF_VNET_HDR = 0x2, 0x1000, 0x4000
TUN_F_CSUM, TUN_F_TSO4 = 0x1, 0x2
# The two Ethernet addresses, which follow the virtio header.
ENDS = slice(10, 22)
LARGEST_FRAME = 1 << 17


def attach(device: str) -> int:
    """The virtio header goes back with each frame, so segmenting and checksums stay the kernel's business."""
    tap = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(tap, TUNSETIFF, struct.pack("16sH22x", device.encode(), IFF_TAP | IFF_NO_PI | IFF_VNET_HDR))
    fcntl.ioctl(tap, TUNSETOFFLOAD, TUN_F_CSUM | TUN_F_TSO4)
    return tap


def relay(tap: int, delay: float, jitter: float) -> None:
    in_flight: list[tuple[float, int, bytes]] = []
    last_due: dict[bytes, float] = {}
    arrivals = itertools.count()
    while True:
        patience = max(in_flight[0][0] - time.monotonic(), 0) if in_flight else None
        if select.select([tap], [], [], patience)[0]:
            frame = os.read(tap, LARGEST_FRAME)
            due = max(time.monotonic() + delay + random.uniform(-jitter, jitter), last_due.get(frame[ENDS], 0))
            last_due[frame[ENDS]] = due
            heapq.heappush(in_flight, (due, next(arrivals), frame))
        while in_flight and in_flight[0][0] <= time.monotonic():
            os.write(tap, heapq.heappop(in_flight)[2])


def main() -> None:
    tap = attach(sys.argv[1])
    # A cable does not wait for a core.
    with contextlib.suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
    print("relaying", flush=True)
    relay(tap, float(sys.argv[2]), float(sys.argv[3]))


if __name__ == "__main__":
    main()
