/** A problem or a fault, on a line of a pane. */
export interface Note {
  line: number;
  kind: "error" | "fault";
  text: string;
}
