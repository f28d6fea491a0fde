// Usage: exactly_once.js ioredis|node-redis|bullmq HOST PORT TAG...
// Runs loops on a client that neither retries nor reconnects, and exits with 1 at the first error or unexpected reply.
// A lap takes one step on each hash tag. It prints its laps as it goes, and at SIGTERM finishes those under way.
import { deepStrictEqual as expect } from "node:assert";
import { once } from "node:events";
import { Queue, Worker } from "bullmq";
import Redis from "ioredis";
import { createClient } from "redis";

const [library, host, port, ...tags] = process.argv.slice(2);
const address = { host, port: Number(port) };
const neverRetrying = { ...address, retryStrategy: null, autoResendUnfulfilledCommands: false };
const script = "return {redis.call('INCR', KEYS[1]), redis.call('INCR', KEYS[2])}";
const key = (tag, name) => `${tag}:${library}:${name}`;
const pair = (tag, name) => [key(tag, `${name}:0`), key(tag, `${name}:1`)];

// `call` takes a command's words. The other two take a list of commands.
function commandSteps({ call, pipeline, transaction }, consumer, digest) {
  return {
    incr: async (tag, number) => expect(await call("INCR", key(tag, "incr")), number),
    async pipeline(tag, number) {
      const names = tags.map((each) => key(each, `pipeline:${tags.indexOf(tag)}`));
      const replies = await pipeline(names.flatMap((name) => [["INCR", name], ["GET", name]]));
      expect(replies, names.flatMap(() => [number, String(number)]));
    },
    async transaction(tag, number) {
      expect(await transaction(pair(tag, "transaction").map((name) => ["INCR", name])), [number, number]);
    },
    script: async (tag, number) => expect(await call("EVALSHA", digest, "2", ...pair(tag, "script")), [number, number]),
    async queue(tag, number) {
      const moved = consumer.call("BLMOVE", key(tag, "todo"), key(tag, "done"), "RIGHT", "RIGHT", "0");
      expect(await Promise.all([call("LPUSH", key(tag, "todo"), String(number)), moved]), [1, String(number)]);
    },
  };
}

async function connectIoredis() {
  const client = new Redis({ ...neverRetrying, maxRetriesPerRequest: 0, enableOfflineQueue: false }).on("error", fail);
  await once(client, "ready");
  const run = async (batch, commands) => {
    for (const [name, ...words] of commands) batch[name.toLowerCase()](...words);
    return (await batch.exec()).map(([error, reply]) => error ?? reply);
  };
  return {
    call: (...words) => client.call(...words),
    pipeline: (commands) => run(client.pipeline(), commands),
    transaction: (commands) => run(client.multi(), commands),
  };
}

async function connectNodeRedis() {
  const socket = { ...address, reconnectStrategy: false };
  const client = await createClient({ socket, RESP: 3, disableOfflineQueue: true }).on("error", fail).connect();
  const batchOf = (commands) => commands.reduce((batch, words) => batch.addCommand(words), client.multi());
  return {
    call: (...words) => client.sendCommand(words),
    pipeline: (commands) => batchOf(commands).execAsPipeline(),
    transaction: (commands) => batchOf(commands).exec(),
  };
}

async function stepsOn(connect) {
  const [client, consumer] = [await connect(), await connect()];
  return commandSteps(client, consumer, await client.call("SCRIPT", "LOAD", script));
}

// A job that was added twice would skip an id, and one that was taken twice would stay active.
async function jobSteps() {
  const connection = { ...neverRetrying, maxRetriesPerRequest: null };
  const work = { connection, metrics: { maxDataPoints: 10 }, removeOnComplete: { count: 0 } };
  const queues = {};
  for (const prefix of tags) {
    const queue = new Queue(library, { connection, prefix, streams: { events: { maxLen: 100 } } }).on("error", fail);
    const worker = new Worker(library, async (job) => job.data, { ...work, prefix }).on("error", fail);
    worker.on("stalled", (id) => fail(`job ${id} stalled`)).on("failed", (_, error) => fail(error));
    await Promise.all([queue.waitUntilReady(), worker.waitUntilReady()]);
    queues[prefix] = { queue, worker };
  }
  return {
    async job(tag, number) {
      const { queue, worker } = queues[tag];
      const [[done, result], added] = await Promise.all([once(worker, "completed"), queue.add("job", number)]);
      expect([added.id, done.id, done.attemptsStarted, result], [String(number), String(number), 1, number]);
    },
  };
}

function fail(error) {
  console.error(error);
  process.exit(1);
}

const libraries = { ioredis: () => stepsOn(connectIoredis), "node-redis": () => stepsOn(connectNodeRedis), bullmq: jobSteps };
const steps = await libraries[library]();
const laps = Object.fromEntries(Object.keys(steps).map((name) => [name, 0]));
let pause = 0;
let stopping = false;

async function repeat([name, step]) {
  for (; !stopping; laps[name]++) {
    for (const tag of tags) {
      const began = performance.now();
      await step(tag, laps[name] + 1);
      pause = Math.max(pause, performance.now() - began);
    }
  }
}

function report() {
  console.log(JSON.stringify({ laps, pause_ms: pause }));
  pause = 0;
}

process.on("SIGTERM", () => (stopping = true));
setInterval(report, 50);
await Promise.all(Object.entries(steps).map(repeat));
report();
process.exit(0);
