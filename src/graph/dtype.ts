/** tf32 is stored as f32, and multiplied with a 10-bit mantissa. */
export const FLOAT_TYPES = ["f32", "f64", "tf32", "f16", "bf16"] as const;

export type FloatType = (typeof FLOAT_TYPES)[number];
/** fp8 is E4M3. Only the factors of a matrix product may have it, and that product is bf16. */
export type DType = FloatType | "fp8" | "i32";

export const BYTES: Record<DType, number> = { f64: 8, f32: 4, tf32: 4, f16: 2, bf16: 2, fp8: 1, i32: 4 };

/**
 * The error allowed in one op, relative to a typical value. Each is several times what rounding gives in a product
 * of the largest size, and far below what a dropped term or a wrong element gives.
 */
export const TOLERANCE: Record<DType, number> = {
  f64: 1e-11,
  f32: 1e-4,
  tf32: 8e-3,
  f16: 8e-3,
  bf16: 3e-2,
  fp8: 0,
  i32: 0,
};

const float = new Float32Array(1);
const bits = new Uint32Array(float.buffer);

function roundToEven(value: number): number {
  const rounded = Math.round(value);
  return rounded - value === 0.5 && rounded % 2 === 1 ? rounded - 1 : rounded;
}

export function encodeHalf(dtype: "f16" | "bf16", value: number): number {
  if (Number.isNaN(value)) return 0x7fff;
  if (dtype === "bf16") {
    float[0] = value;
    return roundToEven((bits[0] as number) / 0x10000);
  }
  const sign = value < 0 ? 0x8000 : 0;
  const size = Math.abs(value);
  if (size >= 65520) return sign | 0x7c00;
  const exponent = Math.max(-14, Math.floor(Math.log2(size)));
  // The mantissa keeps its leading 1, which adds the last 1 of the exponent's bias of 15.
  return sign | (((exponent + 14) << 10) + roundToEven(size * 2 ** (10 - exponent)));
}

export function decodeHalf(dtype: "f16" | "bf16", code: number): number {
  if (dtype === "bf16") {
    bits[0] = code << 16;
    return float[0] as number;
  }
  const sign = code & 0x8000 ? -1 : 1;
  const exponent = (code >> 10) & 0x1f;
  const mantissa = code & 0x3ff;
  if (exponent === 0x1f) return mantissa === 0 ? sign * Number.POSITIVE_INFINITY : Number.NaN;
  return (sign * (exponent === 0 ? mantissa : (1024 + mantissa) * (1 << (exponent - 1)))) / 2 ** 24;
}

/** E4M3 has a bias of 7 and no infinity, so it reaches 448. Larger values stop there. */
export function encodeFp8(value: number): number {
  if (Number.isNaN(value)) return 0x7f;
  const size = Math.min(448, Math.abs(value));
  const exponent = Math.max(-6, Math.floor(Math.log2(size)));
  return (value < 0 ? 0x80 : 0) | (((exponent + 6) << 3) + roundToEven(size * 2 ** (3 - exponent)));
}

export function decodeFp8(code: number): number {
  if ((code & 0x7f) === 0x7f) return Number.NaN;
  const [exponent, mantissa] = [(code >> 3) & 0xf, code & 7];
  return ((code & 0x80 ? -1 : 1) * (exponent === 0 ? mantissa : (8 + mantissa) * (1 << (exponent - 1)))) / 2 ** 9;
}

/** For a format that JavaScript has no array of, what gives a value's code. */
export function encoderOf(dtype: DType): ((value: number) => number) | null {
  if (dtype === "f16" || dtype === "bf16") return (value) => encodeHalf(dtype, value);
  return dtype === "fp8" ? encodeFp8 : null;
}

/** For an f32 or f64 sum of so many values of mixed sign. An engine may add them one by one, so rounding adds up as a random walk. */
export function sumTolerance(dtype: FloatType, terms: number): number {
  const rounding = dtype === "f64" ? 2 ** -53 : 2 ** -24;
  return Math.max(TOLERANCE[dtype], Number((6 * rounding * Math.sqrt(terms)).toPrecision(2)));
}
