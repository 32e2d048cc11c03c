/** Input past these limits is refused at once. Each is far above what real shaders need. docs/limits.md lists all. */

/** A SPIR-V binary. The largest that we have met is under 1 MiB. */
export const MAX_MODULE_BYTES = 64 * 2 ** 20;

/** A file in any form, such as assembly text or a hex dump. */
export const MAX_INPUT_BYTES = 128 * 2 ** 20;

/** A disassembly, in characters. JavaScript engines stop at about twice this. */
export const MAX_TEXT_LENGTH = 256 * 2 ** 20;

/** An entry of an archive, stored or inflated. A module of the largest size fits, even as base64. */
export const MAX_ENTRY_BYTES = 96 * 2 ** 20;

/** In a module. The largest that we have met has 35,000. Memory follows this more than it does the bytes. */
export const MAX_INSTRUCTIONS = 2 ** 20;

/** SPIR-V's own limit. A module whose header claims more is renumbered, so that no table by id is longer. */
export const MAX_ID_BOUND = 0x3fffff;
