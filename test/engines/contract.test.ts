import { expect, test } from "vitest";
import { ENGINES } from "../../src/engines/list.ts";
import { TARGETS } from "../support/targets.ts";
import { testContract } from "./contract.ts";

test("every engine has a target", () => {
  expect(new Set(TARGETS.map(({ engine }) => engine))).toEqual(new Set(ENGINES.map(({ name }) => name)));
});

testContract(TARGETS.filter(({ slow }) => !slow));
