import { testContract } from "../engines/contract.ts";
import { TARGETS } from "../support/targets.ts";

testContract(TARGETS.filter(({ slow }) => slow));
