/** Syntax colours. The style sheet gives each token's class its colour. */
import { HighlightStyle, StreamLanguage, type StreamParser, syntaxHighlighting } from "@codemirror/language";
import { simpleMode } from "@codemirror/legacy-modes/mode/simple-mode";
import type { Extension } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const NUMBER = { regex: /-?(?:0x[\da-f.]+(?:p[-+]?\d+)?|\d[\d.]*(?:e[-+]?\d+)?)/i, token: "number" };
const COMMENT = { regex: /;.*/, token: "comment" };

const spirv = simpleMode({
  start: [
    COMMENT,
    { regex: /"/, token: "string", next: "string" },
    { regex: /%[^\s;]+/, token: "labelName" },
    { regex: /Op[A-Z]\w*/, token: "keyword" },
    { regex: /\d?[A-Z]\w*/, token: "typeName" },
    NUMBER,
  ],
  string: [
    { regex: /[^"\\]+|\\.?/, token: "string" },
    { regex: /"/, token: "string", next: "start" },
  ],
  languageData: { commentTokens: { line: ";" } },
});

/** AMD's and Adreno's listings. */
const machine = simpleMode({
  start: [
    COMMENT,
    { regex: /[\w.]+:/, token: "typeName", sol: true },
    { regex: /\s*(?:\(\w+\)\s*)*[.@]?[a-z][\w.]*/, token: "keyword", sol: true },
    { regex: /(?:[vs]\d+|[vs]\[\d+:\d+\]|h?[rcap]\d+\.[xyzw]|vcc\w*|exec\w*|m0)/, token: "labelName" },
    { regex: /[a-z_][\w.]*/i, token: null },
    NUMBER,
  ],
});

const STRING = { regex: /"(?:[^"\\]|\\.)*"?/, token: "string" };
const KEYWORDS =
  "if|else|for|while|do|switch|case|default|break|continue|return|discard|struct|const|constexpr|static|inline|" +
  "template|typename|using|namespace|layout|uniform|buffer|shared|in|out|inout|flat|readonly|writeonly|cbuffer|" +
  "groupshared|kernel|vertex|fragment|device|constant|threadgroup|thread|fn|let|var|mut|pub|true|false";
const TYPES =
  /(?:void|(?:packed_)?(?:bool|u?char|u?short|u?int|u?long|half|float|double)(?:\d+(?:x\d|_t)?)?|[iubd]?(?:vec|mat)\d(?:x\d)?|[iuf](?:8|16|32|64)|[iu]?(?:sampler|image|(?:RW)?[tT]exture)(?:\d[dD]|Cube)\w*)\b/;

/** A module does not always say what its source is in, so one grammar serves GLSL, HLSL, Metal and their like. */
const braces = simpleMode({
  start: [
    { regex: /\/\/.*/, token: "comment" },
    { regex: /\/\*/, token: "comment", next: "comment" },
    STRING,
    { regex: new RegExp(`(?:#\\s*\\w+|${KEYWORDS})\\b`), token: "keyword" },
    { regex: TYPES, token: "typeName" },
    { regex: /[a-z_]\w*/i, token: null },
    NUMBER,
  ],
  comment: [
    { regex: /.*?\*\//, token: "comment", next: "start" },
    { regex: /.+/, token: "comment" },
  ],
});

const json = simpleMode({ start: [{ regex: /"[^"]*"(?=\s*:)/, token: "typeName" }, STRING, NUMBER] });

const colours = syntaxHighlighting(
  HighlightStyle.define([
    { tag: tags.keyword, class: "token-keyword" },
    { tag: tags.typeName, class: "token-type" },
    { tag: tags.labelName, class: "token-value" },
    { tag: tags.number, class: "token-number" },
    { tag: tags.string, class: "token-string" },
    { tag: tags.comment, class: "token-comment" },
  ]),
);

const coloured = (parser: StreamParser<unknown>): Extension => [StreamLanguage.define(parser), colours];

export const LANGUAGES = {
  source: [coloured(braces), EditorView.lineWrapping],
  spirv: coloured(spirv),
  machine: coloured(machine),
  metal: [coloured(braces), EditorView.lineWrapping],
  json: coloured(json),
} satisfies Record<string, Extension>;

export type Language = keyof typeof LANGUAGES;
