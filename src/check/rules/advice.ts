// Advice that several rules give.

export const RESET =
  "Look for Xid lines in `sudo dmesg`, and reset the GPU or restart the machine. If it comes back, have the card replaced.";
export const COOLING = "Check the fans and the airflow.";
export const RESEAT = "The card or its riser may be badly seated. Reseat it, or tell the provider.";
