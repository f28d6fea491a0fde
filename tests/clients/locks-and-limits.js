// Contends for a redlock or a rate limit, and prints what happened. Usage: locks-and-limits.js SCENARIO HOST:PORT...
import Redis from "ioredis";
import { RateLimiterRedis, RateLimiterRes } from "rate-limiter-flexible";
import { createClient } from "redis";
import Redlock from "redlock";

const [scenario, ...addresses] = process.argv.slice(2);
const clients = addresses.map((address) => new Redis(`redis://${address}`));
const times = (count, task) => Promise.all(Array.from({ length: count }, (_, index) => task(index)));

const scenarios = {
  async redlock() {
    const redlock = new Redlock(clients, { retryCount: -1, retryDelay: 5, retryJitter: 30 });
    const lock = await (await redlock.acquire(["held"], 30_000)).extend(60_000);
    const rival = await redlock.acquire(["held"], 1000, { retryCount: 0 }).catch((error) => error.name);
    await lock.release();

    // Reading and then writing loses counts unless the lock keeps the others out.
    await times(10, async () => {
      const turn = await redlock.acquire(["counter-lock"], 60_000);
      await clients[0].set("counter", Number(await clients[0].get("counter")) + 1);
      await turn.release();
    });
    return { rival, counter: await clients[0].get("counter") };
  },

  async limiter() {
    const nodeRedis = await createClient({ url: `redis://${addresses[0]}` }).connect();
    const limit = { points: 7, duration: 600 };
    const limiters = [
      new RateLimiterRedis({ storeClient: clients[0], ...limit }),
      new RateLimiterRedis({ storeClient: nodeRedis, useRedisPackage: true, ...limit }),
    ];
    const outcomes = await times(20, (index) =>
      limiters[index % 2].consume("user").then(
        () => "allowed",
        (refusal) => (refusal instanceof RateLimiterRes && refusal.msBeforeNext > 0 ? "limited" : String(refusal)),
      ),
    );
    await limiters[0].delete("user");
    const { remainingPoints } = await limiters[1].consume("user", 2);
    await nodeRedis.close();
    return { outcomes: outcomes.sort(), remainingPoints };
  },
};

const result = await scenarios[scenario]();
await Promise.all(clients.map((client) => client.quit()));
console.log(JSON.stringify(result));
