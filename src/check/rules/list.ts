// The rules that need no stage's result, and so also make up a passive check. Each stage lists its own.
import type { CardRule, MachineRule } from "../evidence.ts";
import { infiniband } from "./infiniband.ts";
import { kernelLog } from "./kernel-log.ts";
import { clock, memoryTemperature, power, temperature, throttling } from "./load.ts";
import { correctedErrors, ecc, remappedRows, repairs, retiredPages } from "./memory-errors.ts";
import { missingCards, startFailures } from "./missing-cards.ts";
import { fabric, nvlink, nvlinkErrors } from "./nvlink.ts";
import { pcieErrors, pcieLink, pcieReplays } from "./pcie.ts";
import { gpuCount, inUse, onlyLogged, persistence, present, queries, recoveryAction, unusedCards } from "./presence.ts";
import { shrunkenTest } from "./test-size.ts";
import { xids } from "./xids.ts";

/** These hold for a card that gives no readings too. */
export const ANY_CARD_RULES: readonly CardRule[] = [present, inUse, startFailures, xids, pcieErrors];

export const CARD_RULES: readonly CardRule[] = [
  ...[recoveryAction, queries, power, ecc, correctedErrors, remappedRows, retiredPages, repairs],
  ...[pcieReplays, nvlink, nvlinkErrors, fabric],
];

/** For a card that was loaded, by us or in a passive check by whatever it was doing. */
export const LOAD_RULES: readonly CardRule[] = [clock, throttling, temperature, memoryTemperature, pcieLink];

export const MACHINE_RULES: readonly MachineRule[] = [
  gpuCount,
  onlyLogged,
  missingCards,
  kernelLog,
  infiniband,
  persistence,
  unusedCards,
  shrunkenTest,
];
