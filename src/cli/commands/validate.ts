import { type ValidateOptions, validate } from "../../api/validate.ts";
import { ShaderError } from "../../base/errors.ts";
import { settingsOf } from "../../validate/options.ts";
import { type CommonOptions, errorFields } from "../action.ts";
import { batchCommand } from "../batch-command.ts";
import { UsageError } from "../terminal.ts";

interface ValidateFlags extends CommonOptions, ValidateOptions {
  allowLocalsizeid?: boolean;
}

function optionsOf({ json, threads, allowLocalsizeid, ...flags }: ValidateFlags): ValidateOptions {
  const options = { ...flags, allowLocalSizeId: allowLocalsizeid };
  try {
    settingsOf(options);
  } catch (error) {
    throw error instanceof ShaderError ? new UsageError(error.message) : error;
  }
  return options;
}

export const { run, work } = batchCommand<ValidateFlags, ValidateOptions>({
  settingsOf: optionsOf,
  perform(bytes, options, { json }) {
    const errors = validate(bytes, options);
    const diagnostics = json ? errors.map((error) => ({ ...errorFields(error), vuid: error.vuid })) : [];
    return { errors, fields: { diagnostics } };
  },
});
