// Runs one BullMQ scenario and prints what happened. Usage: job-queue.js HOST PORT SCENARIO
import { once } from "node:events";
import { FlowProducer, Queue, QueueEvents, Worker } from "bullmq";

const [host, port, scenario] = process.argv.slice(2);
const connection = { host, port: Number(port) };
const queue = new Queue(scenario, { connection });
const events = new QueueEvents(scenario, { connection, lastEventId: "0" });
const opened = [queue, events];

function work(processor, options = {}) {
  const worker = new Worker(scenario, processor, { connection, ...options });
  opened.push(worker);
  return worker;
}

const scenarios = {
  async delays() {
    const order = [];
    const late = await queue.add("late", {}, { delay: 400 });
    const jobs = await queue.addBulk([
      { name: "low", data: {}, opts: { priority: 9 } },
      { name: "high", data: {}, opts: { priority: 1 } },
    ]);
    work(async (job) => {
      order.push(job.name);
      return Date.now() - job.timestamp;
    });
    const [waited] = await Promise.all([late, ...jobs].map((job) => job.waitUntilFinished(events)));
    return { waited, order: order.filter((name) => name !== "late") };
  },

  async retries() {
    work(async (job) => {
      if (job.attemptsMade < job.data.failures) throw new Error("not yet");
      return job.attemptsMade;
    });
    const options = { attempts: 3, backoff: { type: "exponential", delay: 20 } };
    const recovers = await queue.add("recovers", { failures: 2 }, options);
    const hopeless = await queue.add("hopeless", { failures: 9 }, options);
    const outcomes = await Promise.all(
      [recovers, hopeless].map((job) => job.waitUntilFinished(events).catch((error) => error.message)),
    );
    return { outcomes, counts: await queue.getJobCounts("completed", "failed") };
  },

  // A worker takes a job and never finishes it or renews its lock.
  async stalls() {
    const job = await queue.add("dropped", {});
    await work(null, { lockDuration: 100 }).getNextJob("lost-token");
    const rescuer = work(async () => "rescued", { stalledInterval: 100 });
    const [[stalled], result] = await Promise.all([once(rescuer, "stalled"), job.waitUntilFinished(events)]);
    return { stalled: stalled === job.id, result };
  },

  async flows() {
    const producer = new FlowProducer({ connection });
    opened.push(producer);
    work(async (job) => job.data.value ?? Object.values(await job.getChildrenValues()).reduce((a, b) => a + b));
    const children = [1, 2, 39].map((value) => ({ name: "part", queueName: scenario, data: { value } }));
    const { job } = await producer.add({ name: "sum", queueName: scenario, data: {}, children });
    return job.waitUntilFinished(events);
  },
};

const result = await scenarios[scenario]();
await Promise.all(opened.map((each) => each.close(true)));
console.log(JSON.stringify(result));
