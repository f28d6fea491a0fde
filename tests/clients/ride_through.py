"""Usage: ride_through.py GROUP HOST:PORT,...

Adds 0, 1, 2... to the set "written" through Sentinel until it is killed, and prints each one that is acknowledged.
"""

import itertools
import sys
import time

import redis

group, addresses = sys.argv[1:]
sentinels = [(host, int(port)) for host, port in (address.split(":") for address in addresses.split(","))]
client = redis.Sentinel(sentinels).master_for(group)

for number in itertools.count():
    try:
        client.sadd("written", number)
    except redis.ConnectionError as error:  # master_for leaves retrying to its caller.
        print(f"error: {error}", flush=True)
        time.sleep(0.01)
    else:
        print(number, flush=True)
