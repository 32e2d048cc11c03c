/** Small parts that several views share. */
import type { ComponentChildren, VNode } from "preact";
import type { CallState } from "./state/use-call.ts";

interface SelectProps<Value> {
  label: string;
  value: Value;
  options: readonly Value[];
  nameOf?(option: Value): string;
  onPick(value: Value): void;
}

export function Select<Value>({ label, value, options, nameOf = String, onPick }: SelectProps<Value>): VNode {
  return (
    <select
      aria-label={label}
      title={label}
      value={options.indexOf(value)}
      onChange={({ currentTarget }) => onPick(options[currentTarget.selectedIndex])}
    >
      {options.map((option, index) => (
        <option key={index} value={index}>
          {nameOf(option)}
        </option>
      ))}
    </select>
  );
}

export function Toggle(props: {
  pressed: boolean;
  disabled?: boolean;
  onToggle(pressed: boolean): void;
  children: ComponentChildren;
}): VNode {
  return (
    <button
      type="button"
      disabled={props.disabled}
      aria-pressed={props.pressed && !props.disabled}
      onClick={() => props.onToggle(!props.pressed)}
    >
      {props.children}
    </button>
  );
}

/** Stands where there is nothing else to show. */
export function Message(props: { title: string; isError?: boolean; children?: ComponentChildren }): VNode {
  return (
    <div class={props.isError ? "message error" : "message"} role={props.isError ? "alert" : undefined}>
      <h3>{props.title}</h3>
      {props.children}
    </div>
  );
}

/** For a call that has no answer: it is at work, or has failed. */
export function Unanswered({ call, doing }: { call: CallState<unknown>; doing: string }): VNode {
  if (call.failure === undefined) return <div class="message waiting">{doing}…</div>;
  return (
    <Message title={`${doing} did not finish`} isError>
      <p>{call.failure}</p>
      <button type="button" onClick={call.retry}>
        Try again
      </button>
    </Message>
  );
}

const NUMBERS = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

export function formatNumber(value: number): string {
  return NUMBERS.format(value);
}

export function count(value: number, noun: string): string {
  return `${formatNumber(value)} ${noun}${value === 1 ? "" : "s"}`;
}
