import { type ValidateOptions, validate } from "../../api/validate.ts";
import { settingsOf as validatorSettingsOf } from "../../validate/options.ts";
import { type CommonOptions, errorFields } from "../action.ts";
import { batchCommand } from "../batch-command.ts";
import { checkFlags } from "../flags.ts";

interface ValidateFlags extends CommonOptions, ValidateOptions {
  allowLocalsizeid?: boolean;
}

function optionsOf({ json, threads, allowLocalsizeid, ...flags }: ValidateFlags): ValidateOptions {
  const rules = { ...flags, allowLocalSizeId: allowLocalsizeid };
  checkFlags(() => validatorSettingsOf(rules));
  return rules;
}

export const { run, work } = batchCommand<ValidateFlags, ValidateOptions>({
  settingsOf: optionsOf,
  perform(bytes, options, { json }) {
    const errors = validate(bytes, options);
    const diagnostics = json ? errors.map((error) => ({ ...errorFields(error), vuid: error.vuid })) : [];
    return { errors, fields: { diagnostics } };
  },
});
