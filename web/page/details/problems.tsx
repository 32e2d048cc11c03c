import type { VNode } from "preact";
import { count, Message } from "../controls.tsx";
import type { Finding } from "../state/use-findings.ts";

const MAX_ROWS = 200;

export function Problems({ problems, onGo }: { problems: Finding[]; onGo(line: number): void }): VNode {
  if (problems.length === 0) return <Message title="No problems" />;
  return (
    <ul class="problems">
      {problems.slice(0, MAX_ROWS).map(({ message, hint, code, spirv, target, at }, n) => (
        <li key={n}>
          {spirv === 0 ? (
            <span />
          ) : (
            <button type="button" class="link" onClick={() => onGo(spirv)}>
              Line {spirv}
            </button>
          )}
          <span>
            {target && <b>{target}: </b>}
            {message}
            {hint && `. ${hint}`} {at?.file && <span class="quiet">{`${at.file}:${at.line}`}</span>}
          </span>
          <code class="quiet">{code}</code>
        </li>
      ))}
      {problems.length > MAX_ROWS && <li class="quiet">{count(problems.length - MAX_ROWS, "more problem")}</li>}
    </ul>
  );
}
