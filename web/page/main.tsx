import { render } from "preact";
import { App } from "./app.tsx";
import { Message } from "./controls.tsx";
import { compiler } from "./state/client.ts";

const root = document.getElementById("app") as HTMLElement;

compiler.call("catalog", undefined, new AbortController().signal).then(
  (catalog) => render(<App catalog={catalog} />, root),
  (error: Error) =>
    render(
      <Message title="The explorer cannot start" isError>
        <p>{error.message}</p>
      </Message>,
      root,
    ),
);
