// Uses a search index and a vector set through node-redis, and prints what it found. Usage: vectors.js HOST:PORT RESP
import { Buffer } from "node:buffer";
import { createClient } from "redis";

const [address, protocol] = process.argv.slice(2);
const client = await createClient({ url: `redis://${address}`, RESP: Number(protocol), unstableResp3: true }).connect();
const blob = (...values) => Buffer.from(new Float32Array(values).buffer);

const vector = { type: "VECTOR", ALGORITHM: "HNSW", TYPE: "FLOAT32", DIM: 2, DISTANCE_METRIC: "L2" };
await client.ft.create("cache", { answer: "TEXT", model: "TAG", vector }, { ON: "HASH", PREFIX: "c:" });
await client.hSet("c:1", { answer: "yes", model: "m", vector: blob(1, 2) });
const found = await client.ft.search("cache", "@model:{m}=>[KNN 1 @vector $q]", {
  PARAMS: { q: blob(1, 1) },
  RETURN: ["answer"],
});
const { answer } = protocol === "2" ? found.documents[0].value : found.results[0].extra_attributes;
const documents = Number((await client.ft.info("cache")).num_docs);
await client.ft.dropIndex("cache");

await client.vAdd("set", [1, 0], "east", { QUANT: "NOQUANT" });
await client.vAdd("set", [0, 1], "north", { QUANT: "NOQUANT" });
const similar = await client.vSimWithScores("set", "east");
const { size } = await client.vInfo("set");

console.log(JSON.stringify({ answer, documents, similar, size }));
await client.close();
