import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "../../support/cli.ts";

const TINY = {
  model_type: "llama",
  num_hidden_layers: 2,
  hidden_size: 64,
  num_attention_heads: 4,
  num_key_value_heads: 2,
  intermediate_size: 96,
  vocab_size: 200,
};

/** The path of a tiny model's config.json. */
export function tinyConfig(changes: object = {}): string {
  const path = join(scratch(), "config.json");
  writeFileSync(path, JSON.stringify({ ...TINY, ...changes }));
  return path;
}
