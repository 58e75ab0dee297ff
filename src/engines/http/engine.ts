import { Declined } from "../../graph/backend.ts";
import type { Driver, Engine } from "../engine.ts";

const ONLY_SERVERS = "http only loads a server. Name one by its URL.";

const decline = (): never => {
  throw new Declined(ONLY_SERVERS);
};

const driver: Driver = {
  availability: async () => ({ usable: true }),
  open: async () => ({ versions: {}, threads: null, upload: decline, compile: decline }),
};

/** The engine of `run URL`, where the server computes and nothing here does. */
export const http: Engine = {
  name: "http",
  suits: () => true,
  suitsWhat: "a server",
  onlyByName: true,
  declines: () => ONLY_SERVERS,
  load: async () => driver,
};
