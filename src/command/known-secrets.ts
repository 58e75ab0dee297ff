// A program may print a secret that it was given, in an error say, in a form that no pattern knows.
import { HIDDEN, isSecretVariable, redactArguments } from "../core/secrets.ts";

/** A shorter one would be found in any text. */
const LEAST_LENGTH = 6;

export function secretsOf(argv: readonly string[], env: NodeJS.ProcessEnv): string[] {
  const fromArguments = redactArguments(argv).flatMap((shown, at) =>
    shown.endsWith(HIDDEN) ? (argv[at] as string).slice(shown.length - HIDDEN.length) : [],
  );
  const fromVariables = Object.entries(env).flatMap(([name, value = ""]) =>
    isSecretVariable(name, value) ? value : [],
  );
  return [...fromArguments, ...fromVariables].filter(({ length }) => length >= LEAST_LENGTH);
}

/** A copy in which no text but its cause holds one of them. */
export function without<T>(secrets: readonly string[], value: T): T {
  if (secrets.length === 0) return value;
  const hide = (text: string): string => secrets.reduce((left, secret) => left.replaceAll(secret, HIDDEN), text);
  return JSON.parse(JSON.stringify(value), (key, each) =>
    typeof each === "string" && key !== "cause" ? hide(each) : each,
  );
}
