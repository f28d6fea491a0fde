// Increments keys through a stock cluster client until SIGTERM, then prints how often. Any error ends it.
import assert from "node:assert/strict";
import { setTimeout as rest } from "node:timers/promises";

import Redis from "ioredis";
import { createCluster } from "redis";

const [library, port, keys] = process.argv.slice(2);

function fail(error) {
  console.error(error);
  process.exit(1);
}

const client =
  library === "ioredis"
    ? new Redis.Cluster([{ host: "127.0.0.1", port: Number(port) }])
    : createCluster({ rootNodes: [{ url: `redis://127.0.0.1:${port}` }] });
client.on("error", fail);
if (library !== "ioredis") await client.connect();

let stopping = false;
process.on("SIGTERM", () => (stopping = true));

let count = 0;
for (; !stopping; count++) {
  assert.equal(await client.incr(`${library}:${count % keys}`), Math.floor(count / keys) + 1);
  await rest(1);
}
console.log(count);
process.exit(0);
