// Drives node-redis's bf and cf commands, and prints the replies. Usage: filters.js HOST:PORT PROTOCOL
import { createClient, RESP_TYPES } from "redis";

const [address, protocol] = process.argv.slice(2);
const client = await createClient({ url: `redis://${address}`, RESP: Number(protocol) }).connect();
const binary = client.withTypeMapping({ [RESP_TYPES.BLOB_STRING]: Buffer });
const { bf, cf } = client;

async function copy(kind) {
  let part = await binary[kind].scanDump(kind, 0);
  while (part.iterator !== 0) {
    await client[kind].loadChunk(`${kind}-copy`, part.iterator, part.chunk);
    part = await binary[kind].scanDump(kind, part.iterator);
  }
  return client[kind].exists(`${kind}-copy`, "a");
}

await bf.reserve("bf", 0.001, 50, { EXPANSION: 4 });
await cf.reserve("cf", 1000, { BUCKETSIZE: 4, MAXITERATIONS: 30, EXPANSION: 2 });
const replies = {
  bloom: [
    await bf.add("bf", "a"),
    await bf.mAdd("bf", ["a", "b"]),
    await bf.insert("bf", ["c"], { NOCREATE: true }),
    await bf.mExists("bf", ["c", "d"]),
    await bf.card("bf"),
    (await bf.info("bf"))["Expansion rate"],
    await copy("bf"),
  ],
  cuckoo: [
    await cf.add("cf", "a"),
    await cf.addNX("cf", "a"),
    await cf.insert("cf", ["a", "b"]),
    (await cf.insertNX("cf", ["b", "c"])).map(Boolean),
    await cf.count("cf", "a"),
    await cf.del("cf", "a"),
    (await cf.info("cf"))["Bucket size"],
    await copy("cf"),
  ],
};
console.log(JSON.stringify(replies));
await client.close();
