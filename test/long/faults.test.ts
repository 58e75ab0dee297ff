import { expect, test } from "vitest";
import { withstandFaults } from "../support/faults.ts";

const count = Number(process.env.FAULTS ?? 1000);
const seed = Number(process.env.FAULT_SEED ?? 2);

test(`${count} faults lose nothing, run nothing twice and leave nothing behind`, {
  timeout: count * 3000,
}, async (context) => {
  expect((await withstandFaults(context, count, seed)).size).toBe(9);
});
