// Usage: ride_through.js ioredis|node-redis GROUP HOST:PORT,...
// Adds 0, 1, 2... to the set "written" through Sentinel until it is killed, and prints each one that is acknowledged.
import Redis from "ioredis";
import { createSentinel } from "redis";

const [library, name, addresses] = process.argv.slice(2);
const sentinels = addresses.split(",").map((address) => {
  const [host, port] = address.split(":");
  return { host, port: Number(port) };
});
const report = (error) => console.error(`error: ${error.message}`);

async function connect() {
  if (library === "ioredis") {
    const client = new Redis({ name, sentinels }).on("error", report);
    return (member) => client.sadd("written", member);
  }
  const client = createSentinel({ name, sentinelRootNodes: sentinels }).on("error", report);
  await client.connect();
  return (member) => client.sAdd("written", member);
}

const add = await connect();
for (let number = 0; ; number++) {
  await add(String(number));
  console.log(number);
}
