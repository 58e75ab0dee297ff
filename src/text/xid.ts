// NVIDIA's Xid errors, graded by the first step that its catalogue gives for each.

export interface Xid {
  words: string;
  advice: string;
  /** A `note` is no fault of the card. */
  grade: "fail" | "warn" | "note";
  fromProgram: boolean;
}

export const SEVERITY: Readonly<Record<Xid["grade"], number>> = { note: 0, warn: 1, fail: 2 };

const PROGRAM = "This is usually a bug in a program, not in the card.";
const RESET = "Reset the GPU or restart the machine. If it comes back, have the card replaced.";
const AGAIN = "Restart the program that it hit. If it comes back with other programs, tell the provider.";
const LOOK = "`sudo dmesg` has the driver's message, and NVIDIA's Xid catalog its meaning.";

const span = (first: number, last: number): number[] => Array.from({ length: last - first + 1 }, (_, at) => first + at);
const PROGRAMS = [11, 13, 25, 31, 32, 43, 45, 69, 80];
const NVLINK_5 = span(144, 150);

const CATALOGUE: readonly (readonly [codes: readonly number[], grade: Xid["grade"], words: string, advice: string])[] =
  [
    [[79], "fail", "fell off the bus", "Restart the machine, and check the card's power, cooling and seating."],
    [[48, 171, 172], "fail", "double-bit ECC error", RESET],
    [[64], "fail", "a memory row could not be remapped", RESET],
    [[95], "fail", "uncontained memory error", RESET],
    [[140], "fail", "unrecovered ECC error", RESET],
    [[74, 136, 155, ...NVLINK_5], "fail", "NVLink error", RESET],
    [[119], "fail", "the GPU's firmware timed out", RESET],
    [[62, 120], "fail", "GPU firmware error", RESET],
    [[46, 109, 158], "fail", "the GPU stalled", RESET],
    [[110], "fail", "security fault", RESET],
    [[143], "fail", "the GPU did not initialise", RESET],
    [[156], "fail", "a part of the GPU was retired", RESET],
    [[54], "fail", "auxiliary power is missing", "Check the card's power cables."],
    [[151], "fail", "key rotation failed", "Restart the virtual machine."],
    [[63], "warn", "a memory row was marked for remapping", "Reset the GPU when you can, to apply it."],
    [[92], "warn", "many single-bit ECC errors", "Watch the ECC counts: the memory may be failing."],
    [[94], "warn", "contained memory error", "Restart the program that it hit, and reset the GPU when you can."],
    [[157, 160, 161], "warn", "a part of the GPU is to be retired", "Reset the GPU when you can, and watch for more."],
    [[78], "warn", "vGPU start error", "Have the vGPU software updated."],
    [
      [
        8,
        39,
        40,
        41,
        60,
        68,
        70,
        71,
        72,
        75,
        76,
        77,
        ...span(82, 86),
        88,
        89,
        ...span(96, 105),
        ...span(126, 135),
        139,
      ],
      "warn",
      "a fault in one of the GPU's engines",
      AGAIN,
    ],
    [[13], "note", "graphics engine exception", PROGRAM],
    [[31], "note", "memory page fault", PROGRAM],
    [[43], "note", "a program's work was stopped", PROGRAM],
    [[11, 25, 32, 69, 80], "note", "a program sent invalid commands", PROGRAM],
    [[45], "note", "clean-up after a killed program or an earlier error", "Look at the errors before it, if any."],
    [[154], "note", "the recovery action changed", "Look at the errors before it."],
    [[37, 38, 44, 66, 67, 93, 106, 107, 121, 137, 141, 152, 153], "note", "an event that needs no action", LOOK],
  ];

/** `line` is the kernel's, where there is one: only it says whether an error of NVLink 5 was fatal, or what Xid 154 asks for. */
export function explainXid(code: number, line = ""): Xid {
  const [, graded = "warn", words, advice = LOOK] = CATALOGUE.find(([codes]) => codes.includes(code)) ?? [];
  const linkGrade = /\bFatal\b/.test(line) ? "fail" : /\bNon-?fatal\b/i.test(line) ? "note" : "warn";
  const grade = NVLINK_5.includes(code) ? linkGrade : graded;
  const asked = code === 154 && /to 0x\w+ \(([^)]*(?:Reset|Reboot)[^)]*)\)/.exec(line)?.[1];
  if (asked) return { words: `Xid 154: the driver says "${asked}"`, advice: RESET, grade: "fail", fromProgram: false };
  return {
    words: words ? `Xid ${code}: ${words}` : `Xid ${code}`,
    advice,
    grade,
    fromProgram: PROGRAMS.includes(code),
  };
}

/** `count` includes those that the list leaves out. */
export function xidList(xids: readonly { code: number }[], count: number | null): string {
  const more = (count ?? 0) > xids.length ? ` and ${(count ?? 0) - xids.length} more` : "";
  return xids.length === 0 ? "none while watched" : xids.map(({ code }) => code).join(", ") + more;
}

/** The latest of the most serious, unless all are only notes. */
export function worstXid<T extends { code: number }>(xids: readonly T[] | null): T | undefined {
  const latest = (grade: Xid["grade"]): T | undefined => xids?.findLast(({ code }) => explainXid(code).grade === grade);
  return latest("fail") ?? latest("warn");
}
