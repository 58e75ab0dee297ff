/** What one lane carries in one direction after line coding, for generations 1 to 6. */
const LANE_BYTES_PER_SECOND = [0.25e9, 0.5e9, 0.985e9, 1.969e9, 3.938e9, 7.563e9];

/** A link's raw rate in one direction. Null when its generation or width is unknown. */
export function linkBytesPerSecond(generation: number | null = null, width: number | null = null): number | null {
  const lane = LANE_BYTES_PER_SECOND[(generation ?? 0) - 1];
  return lane && width ? lane * width : null;
}
