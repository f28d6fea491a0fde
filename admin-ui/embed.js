// Usage: node embed.js FOLDER
// Prints the C++ definition of ui_assets(), holding every file under FOLDER.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { extname, join } from "node:path";

const CONTENT_TYPES = {
  ".css": "text/css; charset=utf-8",
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".svg": "image/svg+xml",
};

function literal(bytes) {
  const octal = (character) => `\\${character.charCodeAt(0).toString(8).padStart(3, "0")}`;
  return `{"${bytes.toString("latin1").replace(/[^ -~]|["\\?]/g, octal)}", ${bytes.length}}`;
}

function entry(folder, name) {
  const type = CONTENT_TYPES[extname(name)];
  if (!type) throw new Error(`no content type is known for ${name}`);
  return `{"/${name}", "${type}", ${literal(readFileSync(join(folder, name)))}},`;
}

const folder = process.argv[2];
const names = readdirSync(folder, { recursive: true }).filter((name) => statSync(join(folder, name)).isFile());
const entries = names.sort().map((name) => entry(folder, name));

console.log(`#include "clusterd/ui/assets.h"

namespace redoubt::clusterd {
std::span<const UiAsset> ui_assets() {
  static constexpr UiAsset kAssets[] = {
${entries.join("\n")}
  };
  return kAssets;
}
}`);
