import { messageOf } from "../../core/errors.ts";
import type { Device } from "../../core/job.ts";
import { type Backend, Declined } from "../../graph/backend.ts";
import type { Availability, OpenOptions } from "../engine.ts";
import { type Block, Context } from "./context.ts";
import { Copies } from "./copies.ts";
import { Blas, loadCublas } from "./cublas.ts";
import { type Card, Driver } from "./driver.ts";
import { dropFormatOverrides } from "./environment.ts";
import { memoryTester } from "./memory-tester.ts";
import { KernelModule } from "./module.ts";
import { cublasMultiplier, ownMultiplier, productQueue } from "./product-queue.ts";
import { compile } from "./program.ts";

const versionsOf = ({ version }: Driver): Record<string, string> => ({
  cudaDriver: `${version.major}.${version.minor}`,
});

export async function availability(device: Device, all: readonly Device[] = [device]): Promise<Availability> {
  let found: { driver: Driver; card: Card };
  try {
    const driver = new Driver(all);
    found = { driver, card: driver.find(device) };
  } catch (error) {
    return { usable: false, reason: messageOf(error), ...(error instanceof Declined ? {} : { broken: true }) };
  }
  const versions = versionsOf(found.driver);
  const { smCount, memoryBusBits } = found.card;
  // Some integrated GPUs give a bus width of 0.
  const card = { usable: true, smCount, ...(memoryBusBits > 0 && { memoryBusBits }) } as const;
  try {
    return { ...card, versions: { ...versions, cublas: loadCublas(found.driver, found.card).version } };
  } catch (error) {
    return { ...card, versions, cannotCompute: messageOf(error) };
  }
}

export async function open(device: Device, { peers = [] }: OpenOptions): Promise<Backend> {
  dropFormatOverrides();
  const driver = new Driver([device, ...peers]);
  const contexts = new Map<string, Context>();
  function contextOf(which: Device): Context {
    const context = contexts.get(which.id) ?? new Context(driver, driver.find(which));
    contexts.set(which.id, context);
    return context;
  }
  const own = contextOf(device);
  const copies = new Copies(own, contextOf);
  const versions = versionsOf(driver);

  // The library is hundreds of megabytes, so a job that only copies does not load it.
  let blas: Blas | undefined;
  function openBlas(): Blas {
    blas ??= new Blas(loadCublas(driver, own.card), own);
    versions.cublas = blas.library.version;
    return blas;
  }
  let kernels: KernelModule | undefined;
  function openKernels(): KernelModule {
    kernels ??= new KernelModule(own);
    return kernels;
  }

  return {
    versions,
    threads: null,
    upload: async ({ data }) => own.upload(data),
    compile: async (graph) => compile(graph, own, openBlas),
    prepareCopy: async (tensor, from, to) => copies.prepare(tensor, from, to),
    async clone(tensor) {
      const { address, bytes } = tensor as Block;
      const block = own.allocate(bytes);
      driver.call("cuMemcpyDtoDAsync_v2", block.address, address, bytes, null);
      return block;
    },
    memory: () => own.memory(),
    memoryTester: () => memoryTester(own, openKernels(), device),
    async productQueue(setup) {
      const multiplier = setup.ownKernel ? ownMultiplier(openKernels(), setup) : cublasMultiplier(openBlas(), setup);
      return productQueue(own, multiplier, setup);
    },
    async release() {
      for (const context of contexts.values()) context.release();
      delete versions.cublas;
    },
  };
}
