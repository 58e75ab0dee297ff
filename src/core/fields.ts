// Fields that may be unknown. One that an older file lacks reads as unknown too, so formats can grow.
import * as z from "zod";

type Maybe<T extends z.ZodType> = z.ZodDefault<z.ZodNullable<T>>;

export function maybe<T extends z.ZodType>(type: T): Maybe<T> {
  return type.nullable().default(null as never);
}

export const maybeNumber: Maybe<z.ZodNumber> = maybe(z.number());
export const maybeText: Maybe<z.ZodString> = maybe(z.string());
export const maybeFlag: Maybe<z.ZodBoolean> = maybe(z.boolean());
