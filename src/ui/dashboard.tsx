import type { ReactNode } from "react";
import type { Layout } from "./layout.ts";
import { placePanes } from "./panes.ts";
import { Canvas } from "./screen/canvas.tsx";
import type { Store } from "./state/store.ts";

export function Dashboard({ store, layout }: { store: Store; layout: Layout }): ReactNode {
  return placePanes(layout).map(({ name, paint, ...box }) => (
    <Canvas key={name} position="absolute" {...box} paint={(surface) => paint(surface, store.state)} />
  ));
}
