import type { ProductQueue, ProductSetup } from "../../graph/capabilities.ts";
import { PythonObject } from "./program.ts";
import type { Python } from "./python.ts";

export async function productQueue(python: Python, { size, dtype, weights }: ProductSetup): Promise<ProductQueue> {
  const fields = { weights: (weights as PythonObject).key, tf32: dtype === "tf32" };
  const { key } = await PythonObject.made(python, "product_queue", fields);
  return {
    async submit(batch) {
      await python.ask("submit", { key, batch: batch.map((pair) => pair.map((each) => (each as PythonObject).key)) });
    },
    async collect() {
      const { result, values } = await python.ask<{ seconds: number }>("collect", { key });
      const sums = Array.from({ length: values.length / size }, (_, at) => values.subarray(at * size, (at + 1) * size));
      return { seconds: result.seconds, sums: sums.map((data) => ({ dtype: "f64", data })) };
    },
    read: async (indices) => (await python.ask("read_product", { key, count: indices.length }, [indices])).values,
  };
}
