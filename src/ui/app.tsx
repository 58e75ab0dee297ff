import "./polyfill.ts";
import { Box, useInput, usePaste } from "ink";
import { type ReactNode, useMemo, useSyncExternalStore } from "react";
import { Dashboard } from "./dashboard.tsx";
import { statusCorner } from "./devices/pane.ts";
import { paintHistory } from "./history/pane.ts";
import { keysOf } from "./keys/key.ts";
import { paste, press } from "./keys/press.ts";
import type { Session } from "./keys/session.ts";
import { paintPage } from "./pages/page.ts";
import { Picker } from "./picker/picker.tsx";
import { Canvas } from "./screen/canvas.tsx";
import { mountInk } from "./screen/ink-host.tsx";
import type { Screen } from "./screen/screen.ts";
import { Styled } from "./screen/styled.tsx";
import { followShape } from "./shape.ts";

function App({ session }: { session: Session }): ReactNode {
  const { store } = session;
  const currentShape = useMemo(() => followShape(store), [store]);
  const picker = useSyncExternalStore(store.subscribe, () => store.state.picker);
  const { columns, bodyRows, layout, foot } = useSyncExternalStore(store.subscribe, currentShape);
  useInput((input, key) => {
    for (const name of keysOf(input, key)) press(session, name);
  });
  usePaste((text) => paste(session, text));

  let body = (
    <Canvas flexGrow={1} paint={(surface) => (store.state.page ? paintPage : paintHistory)(surface, store.state)} />
  );
  if (picker)
    body = <Picker picker={picker} columns={columns} rows={bodyRows} corner={() => statusCorner(store.state)} />;
  else if (layout) body = <Dashboard store={store} layout={layout} />;
  return (
    <Box flexDirection="column" width={columns}>
      <Box flexDirection="column" height={bodyRows} overflow="hidden">
        {body}
      </Box>
      {foot.map((line) => (
        <Styled key={JSON.stringify(line)} line={line} />
      ))}
    </Box>
  );
}

export function mountApp(screen: Screen, session: Session): Promise<unknown> {
  return mountInk(screen, <App session={session} />, () => session.store.revision);
}
