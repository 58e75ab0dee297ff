import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { TestContext } from "vitest";
import { scratch } from "../../support/cli.ts";
import { need } from "../../support/extras.ts";

let made: { bytes: Buffer; blocks: unknown } | undefined;

/** A tiny Llama in Q4_K_M, and a PATH with llama.cpp on it. */
export function tinyGguf(context: TestContext) {
  const [bin, path] = [dirname(need(context, "llamaBench")), join(scratch(), "tiny.gguf")];
  if (!made) {
    const whole = `${path}.f32`;
    const blocks = execFileSync(need(context, "torch"), [join(import.meta.dirname, "make_gguf.py"), whole]);
    execFileSync(join(bin, "llama-quantize"), [whole, path, "Q4_K_M"], { stdio: "ignore" });
    made = { bytes: readFileSync(path), blocks: JSON.parse(blocks.toString()) };
  }
  writeFileSync(path, made.bytes);
  return { ...made, path, bin, PATH: `${bin}:${process.env.PATH}` };
}
