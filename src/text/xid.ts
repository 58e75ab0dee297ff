const PROGRAM = "This is usually a bug in a program, not in the card.";
const RESET = "Reset the GPU or restart the machine. If it comes back, have the card replaced.";

/** The Xid errors that GPU boxes commonly raise, by NVIDIA's numbers. */
const XIDS: Record<number, { words: string; advice: string }> = {
  13: { words: "graphics engine exception", advice: PROGRAM },
  31: { words: "memory page fault", advice: PROGRAM },
  43: { words: "a program's work was stopped", advice: PROGRAM },
  45: { words: "clean-up after a killed program or an earlier error", advice: "Look at the errors before it, if any." },
  48: { words: "double-bit ECC error", advice: RESET },
  63: { words: "a memory row was marked for remapping", advice: "Reset the GPU when you can, to apply it." },
  64: { words: "a memory row could not be remapped", advice: RESET },
  74: { words: "NVLink error", advice: RESET },
  79: { words: "fell off the bus", advice: "Restart the machine, and check the card's power, cooling and seating." },
  92: { words: "many single-bit ECC errors", advice: "Watch the ECC counts: the memory may be failing." },
  94: { words: "contained memory error", advice: "Restart the program that it hit, and reset the GPU when you can." },
  95: { words: "uncontained memory error", advice: RESET },
  119: { words: "the GPU's firmware timed out", advice: RESET },
  120: { words: "GPU firmware error", advice: RESET },
};

export function explainXid(code: number): { words: string; advice: string; fromProgram: boolean } {
  const xid = XIDS[code];
  return {
    words: xid ? `Xid ${code}: ${xid.words}` : `Xid ${code}`,
    advice: xid?.advice ?? "`sudo dmesg` has the driver's message, and NVIDIA's Xid catalog its meaning.",
    fromProgram: xid?.advice === PROGRAM || code === 45,
  };
}
